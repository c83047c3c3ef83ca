//! Undoes what a mailing list, a terminal or an editor has done to a patch file.

use std::io::Read;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use flate2::read::MultiGzDecoder;
use regex::bytes::Regex;

use crate::error::{Result, bad_input};
use crate::{limits, units};

const GZIP: &[u8] = b"\x1f\x8b";
/// How a file begins, and the program that unpacks it.
const OTHER_PACKINGS: [(&[u8], &str); 4] = [
    (b"BZh", "bunzip2"),
    (b"\xfd7zXZ\0", "unxz"),
    (b"\x28\xb5\x2f\xfd", "unzstd"),
    (b"PK\x03\x04", "unzip"),
];
const TAR: &[u8] = b"ustar";
const TAR_OFFSET: usize = 257;

/// The patch as git or diff wrote it.
pub fn plain_text(file: Vec<u8>) -> Result<Vec<u8>> {
    let mut text = without_colours(without_byte_order_mark(unpacked(file)?)?);
    // A diff marks a file's missing last newline with a line of its own, so this one is the diff's.
    if !text.is_empty() && !text.ends_with(b"\n") {
        let is_windows =
            memchr::memrchr(b'\n', &text).is_some_and(|at| text[..at].ends_with(b"\r"));
        text.extend(
            if is_windows && !text.ends_with(b"\r") {
                "\r\n"
            } else {
                "\n"
            }
            .bytes(),
        );
    }
    Ok(text)
}

fn unpacked(mut file: Vec<u8>) -> Result<Vec<u8>> {
    if file.starts_with(GZIP) {
        let mut content = Vec::new();
        MultiGzDecoder::new(&file[..])
            .take(limits::PATCH_BYTES + 1)
            .read_to_end(&mut content)
            .map_err(|cause| bad_input!("it is gzipped, and damaged or cut short ({cause})"))?;
        if content.len() as u64 > limits::PATCH_BYTES {
            let most = units::bytes(limits::PATCH_BYTES);
            return Err(bad_input!("a patch may hold {most} when it is unpacked"));
        }
        file = content;
    }
    // The order of an archive's patches is the user's to give.
    if file
        .get(TAR_OFFSET..)
        .is_some_and(|rest| rest.starts_with(TAR))
    {
        return Err(bad_input!(
            "it is a tar archive; unpack it, and give each patch with a --patch of its own"
        ));
    }
    match OTHER_PACKINGS
        .iter()
        .find(|(start, _)| file.starts_with(start))
    {
        Some((_, program)) => Err(bad_input!("it is compressed; unpack it with {program}")),
        None => Ok(file),
    }
}

/// PowerShell writes a command's output as UTF-16. A patch without a mark is bytes, and stays so.
fn without_byte_order_mark(text: Vec<u8>) -> Result<Vec<u8>> {
    let Some((encoding, mark)) = Encoding::for_bom(&text) else {
        return Ok(text);
    };
    if encoding == UTF_8 {
        return Ok(text[mark..].to_vec());
    }
    match encoding.decode_without_bom_handling_and_without_replacement(&text[mark..]) {
        Some(decoded) => Ok(decoded.as_bytes().to_vec()),
        None => Err(bad_input!(
            "it is marked as {}, and is not",
            encoding.name()
        )),
    }
}

/// Only a coloured hunk header shows that the colours are the diff's, and not a patched file's own.
fn without_colours(text: Vec<u8>) -> Vec<u8> {
    static COLOURED_HEADER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^(\x1b\[[0-9;]*m)+(@@ -|diff |\*\*\* )").expect("a valid pattern")
    });
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\x1b\[[0-9;]*[mK]").expect("a valid pattern"));
    if COLOURED_HEADER.is_match(&text) {
        COLOUR.replace_all(&text, b"").into_owned()
    } else {
        text
    }
}
