//! What the server's messages tell about a build. The lines of `trace_sort` are never translated;
//! any other message is known by the function that raised it.

use std::time::Instant;

use crate::engine::page::PAGE_SIZE;
use crate::measure::{IndexUsage, ServerUsage};
use crate::postgres::connect::Notice;
use crate::postgres::settings::Setting;
use crate::record::Workers;

const QUOTES: [char; 3] = ['"', '«', '»'];
const MOST_NOTICES_KEPT: usize = 20;
/// pgvector has no translations.
const GRAPH_OVERFLOW: &str = "graph no longer fits into maintenance_work_mem after ";

/// A run can do without each, and a server may lack it or deny it to this user.
pub fn optional_settings() -> [Setting; 4] {
    [
        // Ends the build if we are killed.
        Setting::new("client_connection_check_interval", "1s"),
        Setting::new("trace_sort", "on"),
        Setting::new("log_temp_files", "0"),
        Setting::new("client_min_messages", "debug1"),
    ]
}

pub fn for_the_user(notices: &[Notice]) -> Vec<String> {
    let for_user = notices.iter().filter(|notice| notice.is_for_user);
    let mut texts: Vec<String> = for_user.map(|notice| notice.text.clone()).collect();
    texts.dedup();
    texts.truncate(MOST_NOTICES_KEPT);
    texts
}

/// The indexes that a statement built before it came to its `end`, each from its announcement to the next.
pub fn indexes(notices: &[Notice], end: Instant) -> Vec<IndexUsage> {
    let announces = |notice: &Notice| notice.routine == "index_build";
    let parts = Vec::from_iter(notices.chunk_by(|_, next| !announces(next)));
    let usage = |(at, part): (usize, &&[Notice])| {
        let name = part[0].text.split(QUOTES).nth(1)?.trim();
        let until = parts.get(at + 1).map_or(end, |next| next[0].at);
        (announces(&part[0]) && !name.starts_with("pg_toast_")).then(|| IndexUsage {
            name: name.into(),
            seconds: (until - part[0].at).as_secs_f64(),
            temp_bytes: temp_bytes(part),
        })
    };
    parts.iter().enumerate().filter_map(usage).collect()
}

/// Fills in what only the messages can tell of a statement that came to its `end`.
pub fn usage(notices: &[Notice], end: Instant) -> ServerUsage {
    let texts = || notices.iter().map(|notice| notice.text.as_str());
    let is_parallel = texts().any(|text| text.starts_with("parallel external sort"));
    // A parallel sort always passes its runs through files, so only a second run shows a lack of
    // memory.
    let shows_spill = |text: &str| {
        if is_parallel {
            text.contains("writing run 2 ")
        } else {
            text.starts_with("external sort")
        }
    };
    let announcements = notices
        .iter()
        .filter(|notice| notice.routine == "index_build");
    let requested = announcements.filter_map(|notice| number_outside_quotes(&notice.text));
    // The leader takes part as a worker too, so the highest number counts the others.
    let heard = texts().filter_map(|text| number_after(text, "of worker "));
    ServerUsage {
        temp_bytes: temp_bytes(notices),
        indexes: indexes(notices, end),
        workers: Workers {
            requested: requested.max().unwrap_or(0) as u32,
            started: heard.max().unwrap_or(0) as u32,
        },
        sorted_on_disk: texts().any(shows_spill),
        sort_bytes: texts()
            .filter_map(sort_kilobytes)
            .max()
            .map(|kilobytes| 1024 * kilobytes),
        graph_overflowed_at: texts().find_map(|text| number_after(text, GRAPH_OVERFLOW)),
        notices: for_the_user(notices),
        ..ServerUsage::default()
    }
}

/// The memory of a sort that needed no disk.
fn sort_kilobytes(line: &str) -> Option<u64> {
    last_number(
        line.strip_prefix("internal sort")?
            .split_once(" KB used")?
            .0,
    )
}

fn temp_bytes(notices: &[Notice]) -> u64 {
    let files = notices
        .iter()
        .filter(|notice| ["ReportTemporaryFileUsage", "FileClose"].contains(&&*notice.routine));
    let logged: u64 = files.filter_map(|notice| last_number(&notice.text)).sum();
    if logged > 0 {
        return logged;
    }
    // Without the right to log temporary files, the sorts still say what they wrote. The leader of
    // a parallel sort writes nothing, and reports the blocks of its workers once more.
    let sorts = notices.iter().filter(|notice| {
        !notice
            .text
            .starts_with("parallel external sort of worker -1")
    });
    let blocks =
        sorts.filter_map(|notice| last_number(notice.text.split_once(" disk blocks used")?.0));
    blocks.sum::<u64>() * PAGE_SIZE as u64
}

fn numbers(text: &str) -> impl DoubleEndedIterator<Item = u64> {
    text.split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
}

fn last_number(text: &str) -> Option<u64> {
    numbers(text).next_back()
}

fn number_after(text: &str, lead: &str) -> Option<u64> {
    let (_, rest) = text.split_once(lead)?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// In any language, the names of the index and its table are quoted, and the number comes last.
fn number_outside_quotes(text: &str) -> Option<u64> {
    last_number(text.rsplit(QUOTES).next()?)
}
