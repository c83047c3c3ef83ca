//! Shell completions and the man page, both made from the arguments' own descriptions.

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::commands::{Cli, EXAMPLES};
use crate::error::{Context, Result};

/// Without the commands that spgbench runs for itself.
fn public_commands() -> Command {
    let all = Cli::command();
    let public = all
        .get_subcommands()
        .filter(|command| !command.is_hide_set());
    Command::new("spgbench")
        .version(env!("CARGO_PKG_VERSION"))
        .after_help(EXAMPLES)
        .about(all.get_about().cloned().unwrap_or_default())
        .subcommands(public.cloned())
}

pub fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut public_commands(), "spgbench", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// One page, with a section for each command.
pub fn man_page() -> Result<String> {
    let page = render(&public_commands()).or_fail("cannot write the man page")?;
    Ok(String::from_utf8_lossy(&page).replace(".SH EXTRA", ".SH EXAMPLES"))
}

fn render(top: &Command) -> std::io::Result<Vec<u8>> {
    let mut page = Vec::new();
    let man = Man::new(top.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    for command in top.get_subcommands() {
        let mut section = Vec::new();
        let man = Man::new(command.clone().disable_help_flag(true));
        man.render_description_section(&mut section)?;
        man.render_synopsis_section(&mut section)?;
        man.render_options_section(&mut section)?;
        page.extend(format!(".SH \"SPGBENCH {}\"\n", command.get_name().to_uppercase()).bytes());
        page.extend(
            String::from_utf8_lossy(&section)
                .replace(".SH ", ".SS ")
                .bytes(),
        );
    }
    man.render_extra_section(&mut page)?;
    Ok(page)
}
