//! What a cell can ask of the host, and how each result is checked before the cell gets it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::question::{Query, Question};
use crate::decision::as_text::objects_in;
use crate::sys::text::excerpt;

#[derive(Debug, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Request {
    Tool {
        tool: String,
        input: Value,
    },
    Completion {
        prompt: String,
        model: Option<String>,
        system: Option<String>,
        max_tokens: Option<u32>,
        schema: Option<Value>,
    },
    Agent {
        prompt: String,
        description: Option<String>,
        #[serde(rename = "type")]
        kind: Option<String>,
        model: Option<String>,
        effort: Option<String>,
        schema: Option<Value>,
    },
    Judge {
        state: Value,
        questions: Value,
    },
}

/// What the cell is to be given.
#[derive(Debug)]
pub enum Shape {
    Text,
    Json(Value),
    /// The probability of yes.
    Yes,
    Answers,
}

impl Request {
    pub fn label(&self) -> String {
        let subject = |input: &Value| {
            ["command", "file_path", "pattern", "url"]
                .into_iter()
                .find_map(|name| input[name].as_str().map(str::to_owned))
        };
        let label = match self {
            Self::Tool { tool, input } => format!("{tool} {}", subject(input).unwrap_or_default()),
            Self::Completion { prompt, .. } => format!("completion {prompt}"),
            Self::Agent { prompt, description, .. } => format!("agent {}", description.as_ref().unwrap_or(prompt)),
            Self::Judge { .. } => "judge".to_owned(),
        };
        excerpt(&label, 120)
    }

    pub fn shape(&self) -> Result<Shape, String> {
        Ok(match self {
            Self::Completion { schema: Some(schema), .. } | Self::Agent { schema: Some(schema), .. } => {
                validate(schema, None)?;
                Shape::Json(schema.clone())
            }
            Self::Judge { questions: Value::String(_), .. } => Shape::Yes,
            Self::Judge { .. } => Shape::Answers,
            _ => Shape::Text,
        })
    }
}

pub fn with_schema(prompt: &str, schema: Option<&Value>) -> String {
    schema.map_or_else(
        || prompt.to_owned(),
        |schema| format!("{prompt}\n\nEnd with nothing but JSON that meets this schema:\n{schema}"),
    )
}

/// The input of an Agent call, without what was not given.
pub fn agent_input(prompt: String, fields: [(&str, Option<String>); 4]) -> Value {
    let mut input = json!({"description": excerpt(&prompt, 40), "prompt": prompt});
    fields
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .for_each(|(name, value)| input[name] = value.into());
    input
}

pub fn query(state: Value, questions: Value) -> Result<Query, String> {
    match questions {
        Value::String(question) => Ok(Query::single("eval", state, "answer", Question::noul(&question))),
        questions => serde_json::from_value(json!({"purpose": "eval", "state": state, "questions": questions}))
            .map_err(|error| error.to_string()),
    }
}

pub fn shaped(text: &str, shape: &Shape) -> Result<Value, String> {
    let Shape::Json(schema) = shape else { return Ok(text.into()) };
    let unfenced = text.trim().trim_start_matches("```json").trim_matches('`');
    let candidates: Vec<Value> =
        serde_json::from_str(unfenced).map_or_else(|_| objects_in(text).collect(), |whole| vec![whole]);
    let first = candidates.first().ok_or_else(|| format!("the reply holds no JSON: {}", excerpt(text, 200)))?;
    let valid = candidates.iter().find(|candidate| validate(schema, Some(candidate)).is_ok()).unwrap_or(first);
    validate(schema, Some(valid)).map(|()| valid.clone())
}

/// Without a value it checks only the schema.
fn validate(schema: &Value, value: Option<&Value>) -> Result<(), String> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    // A `$ref` must not read files.
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    let bad = |error: boon::CompileError| format!("bad schema: {}", excerpt(&format!("{error:#}"), 300));
    compiler.add_resource("urn:cell", schema.clone()).map_err(bad)?;
    let index = compiler.compile("urn:cell", &mut schemas).map_err(bad)?;
    let Some(value) = value else { return Ok(()) };
    schemas
        .validate(value, index)
        .map_err(|error| format!("the reply does not meet the schema: {}", excerpt(&format!("{error:#}"), 300)))
}
