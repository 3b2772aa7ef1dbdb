//! What the relay must know of the arguments that the person gave Codex.

use std::ffi::OsString;

#[derive(Debug, Default, PartialEq)]
pub struct Given {
    /// Changes to the config, which the server must see too.
    pub for_server: Vec<String>,
    pub effort: Option<String>,
    pub names_model: bool,
}

impl Given {
    pub fn of(args: &[OsString]) -> Self {
        let mut given = Self::default();
        let mut words = args.iter().filter_map(|arg| arg.to_str()).take_while(|word| *word != "--");
        while let Some(word) = words.next() {
            let (flag, attached) = match word.split_at_checked(2) {
                Some((flag @ ("-c" | "-m"), rest)) if !rest.is_empty() => (flag, Some(rest.trim_start_matches('='))),
                _ => word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value))),
            };
            given.names_model |= ["-m", "--model"].contains(&flag);
            if ["-c", "--config", "--enable", "--disable"].contains(&flag)
                && let Some(value) = attached.or_else(|| words.next())
            {
                given.for_server.extend([flag, value].map(str::to_owned));
                match value.split_once('=').map(|(key, value)| (key.trim(), value.trim_matches([' ', '"', '\'']))) {
                    Some(("model_reasoning_effort", effort)) => given.effort = Some(effort.to_owned()),
                    Some(("model", _)) => given.names_model = true,
                    _ => {}
                }
            }
        }
        given
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_an_override_counts() {
        let given = Given::of(
            &["-ca=1", "--config=model_reasoning_effort=\"high\"", "-c", "b=2", "-m", "x", "a=prompt"]
                .map(OsString::from),
        );
        assert_eq!(given.for_server, ["-c", "a=1", "--config", "model_reasoning_effort=\"high\"", "-c", "b=2"]);
        assert_eq!((given.effort.as_deref(), given.names_model), (Some("high"), true));
    }
}
