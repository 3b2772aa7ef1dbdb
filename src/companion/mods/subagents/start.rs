//! Turns the person's wish for a new agent into a call, and the call's result into a reply.

use crate::api::reply::Reply;
use crate::api::socket::steering::NewAgent;
use crate::companion::bridge::protocol::{CallId, CallResult, HostCall};
use crate::companion::framework::World;
use crate::sys::text::excerpt;

/// The only models that Claude Code starts an agent on. Any other is set at the agent's steps.
const ALIASES: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];

pub struct Start {
    pub call: HostCall,
    pub model_at_steps: Option<String>,
}

fn filled(word: Option<&String>) -> Option<&str> {
    word.map(|word| word.trim()).filter(|word| !word.is_empty())
}

pub fn prepare(
    agent: &NewAgent,
    pinned_model: Option<&String>,
    call_id: &CallId,
    world: &World,
) -> Result<Start, String> {
    if agent.prompt.trim().is_empty() {
        return Err("the agent needs a prompt".to_owned());
    }
    let model = filled(agent.model.as_ref()).or(filled(pinned_model));
    let alias = model.filter(|model| ALIASES.contains(model));
    let model_at_steps = model.filter(|model| !ALIASES.contains(model)).map(str::to_owned);
    if !world.is_recent() && (agent.effort.is_some() || model_at_steps.is_some()) {
        return Err(format!(
            "{}, so it takes no effort, and as its model only {}",
            NewAgent::OUT_OF_REACH,
            ALIASES.join(", ")
        ));
    }
    let call = HostCall::StartAgent {
        call_id: call_id.clone(),
        prompt: agent.prompt.clone(),
        description: excerpt(filled(agent.description.as_ref()).unwrap_or(&agent.prompt), 60),
        agent_type: filled(agent.agent_type.as_ref()).unwrap_or(NewAgent::USUAL_TYPE).to_owned(),
        model: alias.map(str::to_owned),
    };
    Ok(Start { call, model_at_steps })
}

pub fn reply_to(result: &CallResult, world: &World) -> Reply {
    match result {
        CallResult::Agents { agents } if let [agent] = &agents[..] => {
            let caveat = if world.is_recent() { String::new() } else { format!("; {}", NewAgent::OUT_OF_REACH) };
            Reply::noted(format!("started agent {}{caveat}", agent.id))
        }
        _ => Reply::failed(excerpt(result.cause(), 300)),
    }
}
