//! Whether `hunt` finds the losses that there are, and none that there are not.

use serde_json::Value;

use crate::common::{BINARY, command, json, number, scratch, seconds, server_folder, trials};
use crate::shared::{DEBIAN, GitRepository, NEWEST};

const GIST: &str = "CREATE INDEX ON t USING gist (k)";
/// Each planted loss, with the words of a shape that has it.
const PLANTED: [(&str, &[&str]); 3] = [
    (
        "ascending rows",
        &["order=sorted", "order=sawtooth", "order=nearly-sorted"],
    ),
    ("wide values", &["width="]),
    ("repeated values", &["distinct=", "skew="]),
];

const MAKEFILE: &str = "MODULES = sketch\nPGXS := $(shell pg_config --pgxs)\ninclude $(PGXS)\n";
const SETUP: &str = "CREATE FUNCTION sketch(text) RETURNS bigint AS 'sketch' \
                     LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;";
const CODE: &str = r#"
#include "postgres.h"
#include "fmgr.h"

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(sketch);

static uint64 __attribute__((noinline))
stir(uint64 state, int steps)
{
	while (steps-- > 0)
		state = state * 1000003 ^ (state >> 29);
	return state;
}

Datum
sketch(PG_FUNCTION_ARGS)
{
	text	   *value = PG_GETARG_TEXT_PP(0);
	const char *bytes = VARDATA_ANY(value);
	int			length = VARSIZE_ANY_EXHDR(value);
	uint64		state = 0;

	for (int i = 0; i < length; i++)
		state = state * 31 + bytes[i];
	/* planted */
	PG_RETURN_INT64(stir(state, 1000));
}
"#;
/// Each case does two fifths of the function's work once more.
const CHANGE: &str = r#"{
		static char last[13];
		static int	ascents;
		static uint64 seen[64];
		static volatile uint64 sink;
		const char *key = bytes + Max(length - 13, 0);

		ascents = length == 13 && memcmp(key, last, 13) > 0 ? ascents + 1 : 0;
		memcpy(last, key, Min(length, 13));
		if (ascents > 8 || length > 150 || seen[state % 61] == state)
			sink += stir(state + 1, 400);
		seen[state % 61] = state;
	}"#;

fn hunt(index: &str, arguments: &str) -> Value {
    let mut command = command(
        BINARY,
        &format!("hunt {arguments} --json --overwrite --out"),
    );
    command.arg(scratch("hunt")).args(["--index", index]);
    json(command)
}

fn losses(hunt: &Value) -> &[Value] {
    hunt["losses"].as_array().unwrap()
}

fn print_losses(hunt: &Value) {
    println!("  {} shapes", hunt["tried"]);
    for loss in losses(hunt) {
        let [ratio, low, high] = ["ratio", "low", "high"].map(|key| number(&loss[key]));
        let function = &loss["functions"][0]["symbol"];
        println!(
            "    {} {}: {ratio:.2} ({low:.2} to {high:.2}), {function}",
            loss["shape"], loss["metric"]
        );
    }
}

pub fn gist() {
    let [old, new] = ["13.23", "14.23"].map(server_folder);
    print_losses(&hunt(
        GIST,
        &format!("--type point --server {old} --server {new} --budget 60"),
    ));
}

/// One commit has all three losses, so each hunt has to find them all in its five minutes.
pub fn planted() {
    let folder = scratch("sketch");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    for (file, content) in [
        ("Makefile", MAKEFILE),
        ("sketch.c", CODE),
        ("setup.sql", SETUP),
    ] {
        std::fs::write(folder.join(file), content).unwrap();
    }
    let repository = GitRepository::of_files(&folder, "Add sketch");
    repository.edit("sketch.c", "/* planted */", CHANGE);
    repository.commit("Lose on three kinds of data");
    let arguments = format!(
        "--type text --repo {0} --setup {0}/setup.sql --git HEAD~ --git HEAD --server {1} \
         --rows 10000",
        folder.display(),
        server_folder(DEBIAN)
    );
    let mut hunts = Vec::new();
    let mut longest: f64 = 0.0;
    for seed in 1..=trials(10) {
        let arguments = format!("{arguments} --seed {seed}");
        let index = "CREATE INDEX ON t (sketch(k))";
        longest = longest.max(seconds(|| hunts.push(hunt(index, &arguments))));
        print_losses(&hunts[seed - 1]);
    }
    for (name, words) in PLANTED {
        let is_this_one = |loss: &Value| {
            // After the type, the rows and perhaps the seed, it must have this one feature.
            let shape = loss["shape"].as_str().unwrap();
            let features: Vec<&str> = shape
                .split(' ')
                .skip(2)
                .filter(|word| !word.starts_with("seed="))
                .collect();
            let is_reduced =
                matches!(features[..], [only] if words.iter().any(|word| only.starts_with(word)));
            is_reduced && loss["metric"] == "build-time"
        };
        let found = hunts
            .iter()
            .filter(|hunt| losses(hunt).iter().any(is_this_one));
        println!(
            "{name}: found in {} of {} (target 9 of 10)",
            found.count(),
            hunts.len()
        );
    }
    println!("longest hunt {longest:.0} s");
}

/// GiST makes random choices, so size and query time have noise as well.
pub fn itself() {
    let server = server_folder(NEWEST);
    let arguments =
        format!("--type box --server a={server} --server b={server} --rows 5000 --budget 30");
    let hunts: Vec<Value> = (1..=20)
        .map(|seed| hunt(GIST, &format!("{arguments} --seed {seed}")))
        .collect();
    let wrong: Vec<&Value> = hunts
        .iter()
        .filter(|hunt| !losses(hunt).is_empty())
        .collect();
    for hunt in &wrong {
        print_losses(hunt);
    }
    let total = |key: &str| hunts.iter().map(|hunt| number(&hunt[key])).sum::<f64>();
    println!(
        "a false loss in {} of 20 hunts (target 1), with {} shapes and {} suspicions dismissed",
        wrong.len(),
        total("tried"),
        total("dismissed")
    );
}
