//! Asks a System One endpoint, with retries inside the caller's deadline. It blocks.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::ProxyProtocol;
use ureq::http::Uri;
use ureq::tls::TlsConfig;

use super::{Endpoint, proxy, roots};
use crate::api::question::{Decided, Query, Unanswered};
use crate::sys::clock;
use crate::sys::text::{excerpt, mask};
use crate::sys::usage::Usage;

const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const REPLY_LIMIT: u64 = 1 << 20;
const MALFORMED: &str = "the URL or the key is malformed";

/// How an endpoint is reached.
struct Route {
    agent: ureq::Agent,
    url: Uri,
    /// The host, and the variable of the proxy if there is one.
    description: String,
}

struct Miss {
    cause: String,
    /// Absent when another attempt cannot help.
    retry_after: Option<Duration>,
}

pub fn ask(endpoint: &Endpoint, query: &Query, within: Duration) -> Result<Decided, Unanswered> {
    ask_with_key(endpoint, endpoint.key()?.as_deref(), query, within)
}

pub(super) fn ask_with_key(
    endpoint: &Endpoint,
    key: Option<&str>,
    query: &Query,
    within: Duration,
) -> Result<Decided, Unanswered> {
    let deadline = Instant::now() + within;
    let body = json!({"model": endpoint.model, "state": query.state, "questions": query.questions}).to_string();
    let route = route_to(endpoint).map_err(|cause| format!("{}: {cause}", endpoint.host()))?;
    let mut attempt = 1;
    loop {
        match post(&route, key, &body, deadline, FIRST_PAUSE * attempt * attempt) {
            Ok(reply) => return read(&reply, query).map_err(|cause| Unanswered { cause, cost_usd: cost_in(&reply) }),
            Err(Miss { retry_after: Some(pause), .. })
                if attempt < ATTEMPTS && pause < deadline.saturating_duration_since(Instant::now()) =>
            {
                std::thread::sleep(pause);
                attempt += 1;
            }
            Err(miss) => return Err(format!("{}: {}", route.description, mask(&miss.cause)).into()),
        }
    }
}

fn route_to(endpoint: &Endpoint) -> Result<Route, String> {
    let url: Uri = endpoint.url.parse().map_err(|_| MALFORMED)?;
    let mut description = endpoint.host().to_owned();
    let mut needs_tls = url.scheme_str() == Some("https");
    let mut config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        // A key goes only to its own endpoint.
        .max_redirects(0)
        // ureq starts from its own reading of the environment.
        .proxy(None);
    if let Some(chosen) = proxy::choose(&url, |variable| std::env::var_os(variable))? {
        description += &format!(", through the proxy in {}", chosen.variable);
        needs_tls |= chosen.proxy.protocol() == ProxyProtocol::Https;
        config = config.proxy(Some(chosen.proxy));
    }
    if needs_tls {
        config = config.tls_config(TlsConfig::builder().root_certs(roots::trusted()?).build());
    }
    Ok(Route { agent: config.build().new_agent(), url, description })
}

fn post(route: &Route, key: Option<&str>, body: &str, deadline: Instant, pause: Duration) -> Result<Value, Miss> {
    let time_left = deadline.saturating_duration_since(Instant::now());
    let mut request = route.agent.post(&route.url).config().timeout_global(Some(time_left)).build();
    request = request.content_type("application/json");
    if let Some(key) = key {
        request = request.header("authorization", format!("Bearer {key}"));
    }
    let unreached = |error: ureq::Error| match error {
        ureq::Error::Timeout(_) => Miss { cause: "no answer in time".to_owned(), retry_after: None },
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => Miss { cause: MALFORMED.to_owned(), retry_after: None },
        // ureq hands on a refused certificate as an I/O error, so only its text tells.
        other if other.to_string().contains("UnknownIssuer") => Miss {
            cause: "the certificate's authority is not trusted; add it to the system's, or name it in SSL_CERT_FILE"
                .to_owned(),
            retry_after: None,
        },
        other => Miss { cause: other.to_string(), retry_after: Some(pause) },
    };
    let mut response = request.send(body).map_err(unreached)?;
    let bytes = response.body_mut().with_config().limit(REPLY_LIMIT).read_to_vec().map_err(unreached)?;
    // Some servers quote the key that they refuse.
    let text = String::from_utf8_lossy(&bytes);
    let text = key.filter(|key| key.len() >= 8).map_or_else(|| text.to_string(), |key| text.replace(key, "•••"));
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    match (response.status().as_u16(), serde_json::from_str::<Value>(&text)) {
        (200..300, Ok(reply)) => Ok(reply),
        (200..300, Err(_)) => Err(Miss { cause: "the reply is not JSON".to_owned(), retry_after: None }),
        (status @ 300..400, _) => {
            Err(Miss { cause: format!("{status}: a redirect, which is not followed"), retry_after: None })
        }
        (status, reply) => Err(Miss {
            cause: format!("{status} {}", excerpt(reply.as_ref().ok().and_then(message).unwrap_or(&text), 200)),
            retry_after: matches!(status, 408 | 429 | 500..)
                .then(|| asked_pause(header("retry-after-ms"), header("retry-after")).unwrap_or(pause)),
        }),
    }
}

fn message(reply: &Value) -> Option<&str> {
    let places = ["/error", "/error/message", "/message", "/detail", "/detail/message", "/detail/0/msg"];
    places.into_iter().find_map(|place| reply.pointer(place)?.as_str())
}

fn asked_pause(millis: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let number = |text: Option<&str>| text?.trim().parse::<f64>().ok();
    let date = || jiff::fmt::rfc2822::parse(seconds_or_date?).ok().map(|time| time.timestamp().as_millisecond());
    let millis = number(millis).or(number(seconds_or_date).map(|seconds| seconds * 1e3));
    Duration::try_from_secs_f64(millis.or_else(|| Some((date()? - clock::now()).max(0) as f64))? / 1e3).ok()
}

fn cost_in(reply: &Value) -> Option<f64> {
    reply["usage"]["cost"].as_f64().filter(|cost| *cost >= 0.0)
}

fn read(reply: &Value, query: &Query) -> Result<Decided, String> {
    let answers = query.answers(|id, _| match &reply["answers"][id] {
        Value::Null => {
            Err(message(reply).map_or_else(|| "it is missing".to_owned(), |message| mask(&excerpt(message, 200))))
        }
        answer => serde_json::from_value(answer.clone()).map_err(|_| "it has the wrong shape".to_owned()),
    })?;
    let count = |name: &str| reply["usage"][name].as_u64();
    Ok(Decided {
        model: reply["model"].as_str().map(|model| excerpt(model, 60)),
        usage: count("input_tokens").map(|input| Usage {
            input,
            output: count("output_tokens").unwrap_or(0),
            ..Usage::default()
        }),
        cost_usd: cost_in(reply),
        answers,
        ..Decided::default()
    })
}
