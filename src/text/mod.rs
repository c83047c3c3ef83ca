//! Text files however they were saved, and text that is safe to print.

mod charset;
mod decode;
mod lines;
mod printable;

pub use charset::Charset;
pub use decode::{Lines, Text, Undecoded, read, read_as};
pub use lines::Input;
pub use printable::{joined_lines, printable};
