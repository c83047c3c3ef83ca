//! The first byte picks the type and the columns; the rest is both a value and a data file.
#![no_main]

use spgbench::testing::engine::{ValueType};
use spgbench::testing::text::{Lines};
use spgbench::testing::workload::{Selection, load};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, bytes)) = bytes.split_first() else {
        return;
    };
    let value_type = ValueType::ALL[usize::from(choice % 7)];
    if let Ok(value) = value_type.parse(&String::from_utf8_lossy(bytes)) {
        let written = value_type
            .decode(value.encode(&mut Vec::new()))
            .unwrap()
            .to_string();
        assert_eq!(
            value_type.parse(&written).unwrap().to_string(),
            value.to_string()
        );
    }
    let columns = ["", "x", "x,y", "2"][usize::from(choice / 7 % 4)]
        .split_terminator(',')
        .map(String::from)
        .collect();
    let request = Selection {
        columns,
        value_type,
        format: None,
        refuses_nan: true,
    };
    let text = Lines::new(std::io::Cursor::new(bytes.to_vec()), "fuzz")
        .and_then(|lines| lines.into_text(1 << 20));
    if let Ok(loaded) = text.and_then(|text| load(&text, &request, usize::MAX)) {
        assert!(
            loaded
                .rows
                .values()
                .flatten()
                .all(|value| value_type.decode(value).is_some())
        );
    }
});
