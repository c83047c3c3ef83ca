//! The queries through a variant's index: which they are, what they give, and where their time goes.

use std::time::{Duration, Instant};

use super::loaded::LoadedVariant;
use crate::error::Result;
use crate::os::process::Process;
use crate::postgres::connect::Session;
use crate::postgres::indexes::IndexInfo;
use crate::postgres::queries::{
    CheckedQueries, Effort, OperatorChecks, SearchableIndex, SearchableKey,
};
use crate::profile::Recording;
use crate::profile::sample::remote::{BuildProcesses, Sampler};
use crate::profile::sample::{BinaryCache, SERVER_HZ};
use crate::workload::queries::QuerySet;

/// The pages and the recall are taken from this many builds, which is enough to know their spread.
const MOST_QUERIED_BUILDS: usize = 8;
/// This many are enough where all had the same pages.
const QUERIED_BUILDS_IF_IDENTICAL: usize = 3;
const PROFILED_TIME: Duration = Duration::from_secs(1);

/// Searches for the table's own values, which suit the `others` too if any can. Where none can
/// be made, a note says why.
pub fn typical_queries(
    loaded: &mut LoadedVariant,
    others: &[SearchableKey],
    build_seconds: f64,
) -> Result<Option<QuerySet>> {
    let whole = loaded.indexes.iter().find(|index| !index.is_partition);
    let index = whole.unwrap_or(&loaded.indexes[0]);
    let mut why_none = format!(
        "no row of the index has a value, or the class {} has no operator that takes one",
        index.opclass
    );
    let typical = loaded.database.with_session(|session, _| {
        match SearchableIndex::of(session, index)?.typical_queries(session, others, build_seconds) {
            // The server's own words may quote a row's value.
            Err(ref error) if let Some(state) = error.sqlstate() => {
                why_none = format!("reading their values fails with SQLSTATE {state}");
                Ok(None)
            }
            made => made,
        }
    })?;
    if typical.is_none() {
        loaded.facts.remarks.notes.push(format!(
            "no searches were made, so the index's answers are not checked or timed: \
             {why_none}; give some with --queries"
        ));
    }
    Ok(typical)
}

/// Checks the queries on the warm-up's index, and returns the seconds of one pass over them.
pub fn examine_queries(loaded: &mut LoadedVariant, queries: QuerySet) -> Result<Option<f64>> {
    let mut session = loaded.database.session()?;
    let (checked, answers) = CheckedQueries::check(queries, &mut session, &loaded.indexes)?;
    for note in answers.notes() {
        loaded
            .facts
            .remarks
            .notes
            .push(format!("{}: {note}", loaded.name));
    }
    loaded.facts.queries = Some(answers.queries);
    loaded.queries = checked;
    let seconds = time_query_pass(loaded, &mut session)?;
    loaded.database.release(session);
    query_rebuilt_index(loaded, &loaded.indexes.clone())?;
    Ok(seconds)
}

/// Checks every operator of the index that is built, once its queries have been examined.
pub fn check_operators(loaded: &mut LoadedVariant, effort: Effort) -> Result<()> {
    let Some(queries) = &mut loaded.facts.queries else {
        return Ok(());
    };
    let checks = loaded.database.with_session(|session, database| {
        let built = database.built_indexes(session)?;
        OperatorChecks::run(session, &built, effort)
    })?;
    let is_first = queries.untimed.is_empty();
    checks.add_to(queries);
    let unchecked = checks.unchecked();
    if is_first && !unchecked.is_empty() {
        loaded.facts.remarks.notes.push(format!(
            "{}: no default search could check {}; give such searches with --queries",
            loaded.name,
            unchecked.join(", ")
        ));
    }
    Ok(())
}

/// Notes the pages and the recall of one more build.
pub fn query_rebuilt_index(loaded: &mut LoadedVariant, built: &[IndexInfo]) -> Result<()> {
    let Some(facts) = &mut loaded.facts.queries else {
        return Ok(());
    };
    let index = loaded.facts.index.as_ref();
    let enough = if index.is_some_and(|index| index.digest.is_some() && !index.varies()) {
        QUERIED_BUILDS_IF_IDENTICAL
    } else {
        MOST_QUERIED_BUILDS
    };
    let has_enough = facts.rebuilt_pages_read.len() >= enough && !loaded.queries_every_build;
    if loaded.queries.is_empty() || has_enough {
        return Ok(());
    }
    loaded.database.with_session(|session, _| {
        let pages = loaded.queries.pages_read(session, built)?;
        facts.rebuilt_pages_read.push(pages);
        facts.rebuilt_recall.extend(loaded.queries.recall(session)?);
        Ok(())
    })
}

/// `None` if it has no queries to time.
pub fn time_query_pass(loaded: &LoadedVariant, session: &mut Session) -> Result<Option<f64>> {
    if loaded.queries.is_empty() {
        return Ok(None);
    }
    loaded.queries.time_pass(session).map(Some)
}

/// Samples the backend while it repeats the queries. It is for a cluster of ours.
pub fn profile_queries(loaded: &mut LoadedVariant) -> Result<()> {
    if loaded.queries.is_empty() {
        return Ok(());
    }
    loaded.facts.query_samples = loaded.database.with_session(|session, _| {
        // The first pass loads the modules and fills the caches.
        loaded.queries.time_pass(session)?;
        let members = BuildProcesses::alone(Process(session.pid));
        let Ok(mut sampler) = Sampler::start(&members, SERVER_HZ, &BinaryCache::default()) else {
            return Ok(None);
        };
        let started = Instant::now();
        let mut passes = 0.0;
        while started.elapsed() < PROFILED_TIME {
            loaded.queries.time_pass(session)?;
            sampler.drain();
            passes += 1.0;
        }
        let mut recording = Recording::default();
        sampler.finish(None, &mut recording);
        recording.seconds /= passes;
        Ok(Some(recording))
    })?;
    Ok(())
}
