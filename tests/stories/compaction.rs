use serde_json::json;

use crate::QUIET;
use crate::support::model::{call, say, shell};
use crate::support::stage::Stage;

const PIXEL: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\0\0\0\rIDATx\xdacd`\xf8_\x0f\0\x02\x87\x01\x80\xebG\xba\x92\0\0\0\0IEND\xaeB`\x82";

#[test]
fn a_shake_moves_old_output_keeps_a_pasted_image_calls_no_model_and_can_be_read_back() {
    let stage = Stage::installed(QUIET);
    stage.model.on("count", [shell("seq 100000 103000"), say("Counted.")]);
    stage.model.on("recount", [shell("seq 200000 203000"), say("Counted.")]);
    let picture = stage.write("shop/pixel.png", "");
    std::fs::write(&picture, PIXEL).unwrap();
    let mut claude = stage.claude_with(&["--allowedTools", "Bash"]);
    let mut panel = stage.panel_for(&claude);
    claude.pty.press(&format!("\x1b[200~{}\x1b[201~", picture.display())).see("[Image #1]").enter(" count up");
    for (round, (old, next)) in [("101500", "now recount"), ("201500", "and rest")].into_iter().enumerate() {
        stage.wait_for_turns(round + 1);
        stage.model.wait(|request| request.is_main() && request.has(old));
        let requests = stage.model.requests(|request| !request.is_side_call() || request.has(old)).len();
        if round == 0 {
            claude.pty.enter("/compact shake");
        } else {
            // Until the panel has this turn, its "idle" is the one from before.
            panel.see_line(&["now recount", "$"]).see("○ idle").press(":compact\r").see("Shake:").press("s");
        }
        stage.wait_for_log("compact", round + 1);
        panel.wait_until("the compaction's row", |screen| screen.matches("── shake").count() > round);
        assert_eq!(stage.model.requests(|request| !request.is_side_call() || request.has(old)).len(), requests);
        claude.pty.enter(next);
        let after = stage.model.wait(|request| request.is_main() && request.has(next));
        assert!(!after.has(old) && after.has("was moved to") && after.body.to_string().contains("\"type\":\"image\""));
    }
    stage.wait_for_turns(3);
    let saved = stage.log("compact")[0]["payload"]["files"][0]["path"].clone();
    stage.model.on("look back", [call("Read", json!({"file_path": saved, "limit": 4000}))]);
    claude.pty.enter("look back");
    stage.model.wait(|request| request.has("100000") && request.has("101500") && request.has("103000"));
    panel.press("1/shake manual\rg\r").see("0001-Bash.txt").see("│ 100000");

    let said = stage.succeed(&["prune", "--files", "--older-than", "0"]);
    assert!(said.contains("kept") && said.contains(&claude.id), "{said}");
    stage.succeed(&["prune", "--files", "--force", "--older-than", "0"]);
    assert!(!std::path::Path::new(saved.as_str().unwrap()).exists());
}

#[test]
fn a_handoff_becomes_the_context_and_one_that_cannot_be_saved_falls_back() {
    let stage = Stage::installed(QUIET);
    stage.model.on("Write a handoff document", [say("# Goal\nShip the quokka.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("the old words");
    stage.wait_for_turns(1);
    claude.pty.enter("/compact handoff the marsupials");
    assert!(stage.model.wait(|request| request.has("dwell on: the marsupials")).has("the old words"));
    panel.see("── handoff").press("/handoff manual\r\r").see("Ship the quokka.");
    claude.pty.enter("what now");
    let next = stage.model.wait(|request| request.is_main() && request.has("what now"));
    assert!(next.has("Ship the quokka.") && !next.has("the old words"));

    stage.wait_for_turns(2);
    std::fs::remove_dir_all(stage.home.join("mods/saved")).unwrap();
    stage.write("mods/saved", "a file where the folder belongs");
    claude.pty.enter("/compact handoff").see("compacting the usual way").see("Compacted");
}

#[test]
fn a_shake_works_on_a_context_past_the_limit_of_one_socket_call() {
    let mut stage = Stage::installed(QUIET);
    let steps: Vec<_> = (0..60).map(|step| shell(&format!("yes 界界界界界界界界界{step} | head -n 2400"))).collect();
    stage.model.on("fill up", steps);
    let id = "11111111-2222-4333-8444-555555555555";
    stage.extra_env.push(("BASH_MAX_OUTPUT_LENGTH", "150000".to_owned()));
    stage.headless(&["fill up", "--allowedTools", "Bash", "--session-id", id]);
    let size = |request: &crate::support::model::Request| request.body["messages"].to_string().len();
    assert!(size(&stage.model.last()) > 4 << 20, "{}", size(&stage.model.last()));
    stage.headless(&["/compact shake", "--resume", id]);
    stage.headless(&["and now", "--resume", id]);
    assert!(size(&stage.model.last()) < 1 << 19);
}
