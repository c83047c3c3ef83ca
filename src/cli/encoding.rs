//! `--encoding`, for every command that reads a user's text files.

use crate::text::Charset;

#[derive(clap::Args)]
pub struct EncodingFlag {
    /// The encoding of the text files given, such as windows-1250 or LATIN1, unless a file has a byte order mark
    /// or sets client_encoding [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = charset)]
    encoding: Option<Charset>,
}

impl EncodingFlag {
    pub fn charset(&self) -> Charset {
        self.encoding.unwrap_or_default()
    }

    /// `None` if the flag is not given.
    pub fn name(&self) -> Option<&'static str> {
        self.encoding.map(Charset::name)
    }
}

fn charset(name: &str) -> Result<Charset, &'static str> {
    Charset::named(name).ok_or(
        "give PostgreSQL's or the web's name of an encoding, such as WIN1250, LATIN1, \
         windows-1252 or shift_jis",
    )
}
