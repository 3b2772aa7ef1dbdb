//! Typed questions about some state, and their answers, in the shapes of TypeSafe's System One API.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sys::clock::Millis;
use crate::sys::text::excerpt;
use crate::sys::usage::Usage;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// For the log: who asks.
    #[serde(default = "other_purpose")]
    pub purpose: String,
    /// A text or an object.
    pub state: Value,
    pub questions: IndexMap<String, Question>,
}

fn other_purpose() -> String {
    "ask".to_owned()
}

/// Instructions and criteria are the asker's own JSON, most often a text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    #[serde(flatten)]
    pub form: Form,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub instructions: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Form {
    Choice {
        criteria: IndexMap<String, Value>,
    },
    /// Yes or no.
    Noul {
        #[serde(default, skip_serializing_if = "Value::is_null")]
        criteria: Value,
    },
    Score {
        criteria: Vec<Value>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Answer {
    Choice {
        choice: String,
        #[serde(default)]
        probabilities: IndexMap<String, f64>,
        confidence: Option<f64>,
    },
    /// The probability of yes.
    Noul { noul: f64 },
    Score {
        score: f64,
        #[serde(default)]
        probabilities: IndexMap<String, f64>,
        confidence: Option<f64>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decided {
    pub backend: String,
    pub model: Option<String>,
    pub answers: IndexMap<String, Answer>,
    /// The backend only picks, so a probability of 1 says nothing of how sure it was.
    pub one_hot: bool,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
    pub latency_ms: Millis,
}

/// A text as it is, and anything else as JSON.
pub fn words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Question {
    pub fn noul(instructions: &str) -> Self {
        Self { form: Form::Noul { criteria: Value::Null }, instructions: instructions.into() }
    }

    fn admits(&self, answer: &Answer) -> Result<(), String> {
        let is_share = |number: &f64| (0.0..=1.0).contains(number);
        match (&self.form, answer) {
            (Form::Choice { criteria }, Answer::Choice { choice, .. }) if !criteria.contains_key(choice) => {
                Err(format!("`{}` was not offered", excerpt(choice, 40)))
            }
            (_, Answer::Choice { probabilities, .. } | Answer::Score { probabilities, .. })
                if !probabilities.values().all(is_share) =>
            {
                Err("a probability is not between 0 and 1".to_owned())
            }
            (Form::Choice { .. }, Answer::Choice { .. }) => Ok(()),
            (Form::Noul { .. }, Answer::Noul { noul }) if is_share(noul) => Ok(()),
            (Form::Score { criteria }, Answer::Score { score, .. })
                if (0.0..=criteria.len() as f64 - 1.0).contains(score) =>
            {
                Ok(())
            }
            (Form::Noul { .. }, Answer::Noul { .. }) | (Form::Score { .. }, Answer::Score { .. }) => {
                Err("it is out of range".to_owned())
            }
            _ => Err("it has the wrong type".to_owned()),
        }
    }
}

impl Query {
    pub fn single(purpose: &str, state: impl Into<Value>, id: &str, question: Question) -> Self {
        Self {
            purpose: purpose.to_owned(),
            state: state.into(),
            questions: IndexMap::from([(id.to_owned(), question)]),
        }
    }

    pub fn check(&self) -> Result<(), String> {
        let fault = |(id, question): (&String, &Question)| match &question.form {
            Form::Choice { criteria } if !(1..=255).contains(&criteria.len()) => {
                Some(format!("the choice `{id}` needs 1 to 255 labels"))
            }
            Form::Score { criteria } if !(2..=10).contains(&criteria.len()) => {
                Some(format!("the score `{id}` needs 2 to 10 levels"))
            }
            _ => None,
        };
        let empty = self.questions.is_empty().then(|| "there is no question".to_owned());
        empty.or_else(|| self.questions.iter().find_map(fault)).map_or(Ok(()), Err)
    }

    /// An answer for each question, from `read`, or the first reason why one is unusable.
    pub fn answers(
        &self,
        read: impl Fn(&str, &Question) -> Result<Answer, String>,
    ) -> Result<IndexMap<String, Answer>, String> {
        let answer = |(id, question): (&String, &Question)| {
            let answer = read(id, question).and_then(|answer| question.admits(&answer).map(|()| answer));
            answer.map(|answer| (id.clone(), answer)).map_err(|cause| format!("no usable answer to `{id}`: {cause}"))
        };
        self.questions.iter().map(answer).collect()
    }
}

/// A reply that cannot be used may still have been paid for.
#[derive(Clone, Debug, PartialEq)]
pub struct Unanswered {
    pub cause: String,
    pub cost_usd: Option<f64>,
}

impl From<String> for Unanswered {
    fn from(cause: String) -> Self {
        Self { cause, cost_usd: None }
    }
}

impl Decided {
    pub fn yes(&self, id: &str) -> Option<f64> {
        if let Answer::Noul { noul } = self.answers.get(id)? { Some(*noul) } else { None }
    }

    /// An answer in a word or two, such as `high 0.93`.
    pub fn brief(&self, id: &str) -> String {
        let (word, figure) = match self.answers.get(id) {
            Some(Answer::Choice { choice, probabilities, .. }) => (choice.clone(), probabilities.get(choice).copied()),
            Some(Answer::Noul { noul }) => ((if *noul >= 0.5 { "yes" } else { "no" }).to_owned(), Some(*noul)),
            Some(Answer::Score { score, .. }) => (format!("{score:.1}"), None),
            None => (String::new(), None),
        };
        figure.filter(|_| !self.one_hot).map_or_else(|| word.clone(), |figure| format!("{word} {figure:.2}"))
    }

    pub fn briefs(&self) -> String {
        let named =
            |id: &String| if self.answers.len() > 1 { format!("{id}: {}", self.brief(id)) } else { self.brief(id) };
        self.answers.keys().map(named).collect::<Vec<_>>().join(" · ")
    }
}
