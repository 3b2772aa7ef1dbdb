//! The man page: one page, with a part for each command.

use std::io::{self, Write};

use clap_mangen::Man;

const CLOSING: &str = r".SH EXIT STATUS
1 is bad input, and 2 an action that failed or was refused.
.SH FILES
~/.config/claude\-mods/config.toml and ~/.local/share/claude\-mods/decisions.db.
CLAUDE_MODS_HOME=DIR puts both in DIR. CLAUDE_CONFIG_DIR is honoured as Claude Code honours it.
";

pub fn page(command: clap::Command) -> io::Result<Vec<u8>> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let (man, mut page) = (Man::new(command.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    describe_commands(&command, &mut page)?;
    page.extend(CLOSING.bytes());
    Ok(page)
}

fn describe_commands(parent: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (man, mut part) = (Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut part)?;
        man.render_description_section(&mut part)?;
        man.render_options_section(&mut part)?;
        writeln!(
            page,
            ".SS {}",
            command.get_bin_name().and_then(|name| Some(name.split_once(' ')?.1)).unwrap_or_default()
        )?;
        for line in String::from_utf8_lossy(&part).lines() {
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
        describe_commands(command, page)?;
    }
    Ok(())
}
