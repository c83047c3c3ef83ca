//! Text files however they were saved, and text that is safe to print.

mod decode;
mod lines;
mod printable;

pub use decode::{Charset, Text, Undecoded, decode_line, read};
pub use lines::Lines;
pub use printable::{joined_lines, printable};
