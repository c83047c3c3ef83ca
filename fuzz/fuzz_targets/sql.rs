#![no_main]

use spgbench::text::Text;
use spgbench::workload::sql::split;

libfuzzer_sys::fuzz_target!(|content: &str| {
    let text = Text {
        name: "fuzz".into(),
        content: content.into(),
        guessed_encoding: false,
    };
    assert!(
        split(&text)
            .unwrap_or_default()
            .iter()
            .all(|statement| !statement.text.is_empty())
    );
});
