//! Any text, split into statements, each of which is asked all that the product asks.
#![no_main]

use spgbench::testing::text::Text;
use spgbench::testing::workload::sql::split;

libfuzzer_sys::fuzz_target!(|content: &str| {
    for statement in split(&Text::new("fuzz", content)).unwrap_or_default() {
        assert!(!statement.text.is_empty());
        statement.builds_index();
        statement.reaches_outside_database();
        statement.concerns_roles();
        statement.custom_settings();
        statement.loaded_library();
    }
});
