//! Tool calls with their results, as Claude Code writes them.

use std::collections::HashMap;

use serde_json::{Value, json};

pub const FOLDER: &str = "/src/shop";
const FILES: usize = 40;
const LINES_IN_A_FILE: usize = 100;

pub struct Call {
    pub tool: &'static str,
    pub input: Value,
    /// What the model is shown.
    pub output: String,
    /// The record's `toolUseResult`.
    pub result: Value,
}

fn line(number: usize) -> String {
    let item = number * 7919 % 1000;
    format!("    let value_{number} = client.fetch(\"item/{item}\", &options).map(parse)?; // step {number}\n")
}

/// Source-like text, with the escapes that real tool output has.
pub fn code(length: usize, seed: usize) -> String {
    (seed..).map(line).take(length / 76 + 1).collect()
}

fn shell(command: String, output: String) -> Call {
    let result = json!({"stdout": output, "stderr": "", "interrupted": false, "isImage": false});
    Call { tool: "Bash", input: json!({"command": command}), output, result }
}

pub fn look(length: usize, seed: usize) -> Call {
    shell(format!("cat src/part_{}.rs", seed % FILES), code(length, seed))
}

/// No two have the same command line.
pub fn check(seed: usize) -> Call {
    let mut output: String = (0..12).map(|case| format!("test cart::case_{case} ... ok\n")).collect();
    output += "\ntest result: ok. 12 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.04s\n";
    shell(format!("cargo test cart_{seed} 2>&1 | tail -20"), output)
}

pub fn tasks(turn: usize) -> Call {
    let list = |done: usize| {
        let task = |number: usize| {
            let status = if number < done { "completed" } else { "pending" };
            json!({"content": format!("Mend part {number}"), "status": status, "activeForm": "Mending"})
        };
        Value::from_iter((0..3).map(task))
    };
    let result = json!({"oldTodos": list(turn % 3), "newTodos": list(turn % 3 + 1)});
    let input = json!({"todos": result["newTodos"]});
    Call { tool: "TodoWrite", input, output: "The list is updated.".to_owned(), result }
}

pub fn agent(agent_id: &str, task: &str) -> Call {
    let input = json!({"description": task, "prompt": task, "subagent_type": "general-purpose"});
    let result = json!({"status": "completed", "agentId": agent_id, "prompt": task});
    Call { tool: "Agent", input, output: "That is done.".to_owned(), result }
}

/// Makes `generated.rs`, whose lines each hold `let generated_`.
pub fn new_file(lines: usize) -> Call {
    let path = format!("{FOLDER}/src/generated.rs");
    let body: String = (2..lines).map(line).collect();
    let content = format!("fn main() {{\n{}}}\n", body.replace("value_", "generated_"));
    let result =
        json!({"type": "create", "filePath": path, "content": content, "structuredPatch": [], "originalFile": null});
    let output = format!("File created successfully at: {path}");
    Call { tool: "Write", input: json!({"file_path": path, "content": content}), output, result }
}

/// The files that a session edits, so that each edit begins where the last one of its file ended.
#[derive(Default)]
pub struct Project {
    files: HashMap<usize, Vec<String>>,
    edits: usize,
}

impl Project {
    /// Replaces two lines of the next file.
    pub fn edit(&mut self) -> Call {
        self.edits += 1;
        let path = format!("{FOLDER}/src/part_{}.rs", self.edits % FILES);
        let lines = self.files.entry(self.edits % FILES).or_insert_with(|| (0..LINES_IN_A_FILE).map(line).collect());
        let original = lines.concat();
        let at = 3 + self.edits * 7 % (LINES_IN_A_FILE - 11);
        let new = [0, 1].map(|offset| line(LINES_IN_A_FILE + 2 * self.edits + offset));
        let old: Vec<String> = lines.splice(at..at + 2, new.clone()).collect();

        let mut shown = Vec::new();
        for (mark, part) in [(' ', &lines[at - 3..at]), ('-', &old), ('+', &new), (' ', &lines[at + 2..at + 5])] {
            shown.extend(part.iter().map(|line| format!("{mark}{}", line.trim_end())));
        }
        let hunk = json!({"oldStart": at - 2, "oldLines": 8, "newStart": at - 2, "newLines": 8, "lines": shown});
        let result = json!({
            "filePath": path, "oldString": old.concat(), "newString": new.concat(), "originalFile": original,
            "structuredPatch": [hunk], "userModified": false, "replaceAll": false,
        });
        let input = json!({"file_path": path, "old_string": old.concat(), "new_string": new.concat()});
        Call { tool: "Edit", input, output: format!("The file {path} has been updated."), result }
    }
}
