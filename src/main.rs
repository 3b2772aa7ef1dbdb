fn main() -> std::process::ExitCode {
    claude_mods_tui::main()
}
