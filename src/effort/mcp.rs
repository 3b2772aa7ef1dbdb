//! The MCP server: the effort policy as three tools, which keep nothing and change nothing.

use std::path::PathBuf;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{Json, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};

use super::policy::{Context, Recommendation};
use super::runs::ladder;
use crate::api::log::Outcome;
use crate::sys::config::Config;
use crate::sys::level::Level;
use crate::sys::provider::Provider;

struct Server {
    config_file: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Recommend {
    /// The task, in the user's words.
    prompt: String,
    provider: Option<Provider>,
    max_effort: Option<Level>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Observe {
    /// The effort of the attempt that was checked.
    effort: Level,
    /// How the check came out.
    kind: Outcome,
    /// How often this same failure has been seen, this time included. The default is 1.
    repeat_count: Option<u32>,
    max_effort: Option<Level>,
}

#[derive(Serialize, JsonSchema)]
struct Observation {
    #[serde(flatten)]
    next: ladder::Next,
    applied: bool,
}

#[derive(Serialize, JsonSchema)]
struct Abilities {
    efforts: [Level; 5],
    floor: Level,
    ceiling: Level,
    providers: Vec<Offer>,
    applied: bool,
}

#[derive(Serialize, JsonSchema)]
struct Offer {
    provider: Provider,
    installed: bool,
    /// The ways in which claude-mods-tui works with it.
    features: &'static [&'static str],
}

#[tool_router]
impl Server {
    fn config(&self) -> Config {
        Config::load(&self.config_file).config
    }

    /// Recommends a reasoning effort for a task, with the reasons. Advice only: it applies nothing.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn effort_recommend(&self, Parameters(asked): Parameters<Recommend>) -> Result<Json<Recommendation>, String> {
        if asked.prompt.trim().is_empty() {
            return Err("the prompt is empty".to_owned());
        }
        Ok(Json(Recommendation::new(
            &asked.prompt,
            &Context::default(),
            asked.provider,
            asked.max_effort,
            &self.config(),
        )))
    }

    /// Says whether to retry, escalate or stop after a check of the work, and at which effort. Advice only: it applies nothing.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn effort_observe(&self, Parameters(seen): Parameters<Observe>) -> Json<Observation> {
        let ceiling = seen.max_effort.unwrap_or_else(|| self.config().effort.ceiling);
        Json(Observation {
            next: ladder::after(seen.kind, seen.repeat_count.unwrap_or(1), seen.effort, ceiling),
            applied: false,
        })
    }

    /// Lists the effort levels, their limits, and the coding agents on this machine. It applies nothing.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn effort_capabilities(&self) -> Json<Abilities> {
        let offer = |provider: Provider| Offer {
            provider,
            installed: provider.find().is_some(),
            features: provider.features(),
        };
        let (effort, providers) = (self.config().effort, Provider::ALL.map(offer).into());
        Json(Abilities { efforts: Level::ALL, floor: effort.floor, ceiling: effort.ceiling, providers, applied: false })
    }
}

#[tool_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }
}

/// Serves on standard input and output until the client leaves.
pub async fn serve(config_file: PathBuf) -> anyhow::Result<()> {
    match (Server { config_file }).serve(rmcp::transport::stdio()).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
