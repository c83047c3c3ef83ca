//! The untimed first build of each variant: it warms the caches, shows which index is built, and
//! gives the chance to check that the comparison is fair.

use super::variants::ServerVariant;
use super::{ServerOptions, Side};
use crate::engine::opclass;
use crate::engine::page::PAGE_SIZE;
use crate::error::{Result, bad_input, failure};
use crate::measure::{Options, describe_spgist, describe_table, index_of_size};
use crate::postgres::catalog::{self, Fingerprint};
use crate::postgres::queries::QuerySet;
use crate::record::{ServerInfo, WorkloadInfo, hex_digest};
use crate::workload::{Experiment, Workload};

#[derive(Default)]
pub struct FirstLook {
    pub workload: WorkloadInfo,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

pub(super) fn look(
    sides: &mut [Side],
    workload: &Workload,
    variants: &[ServerVariant],
    server_options: &ServerOptions,
    options: Options,
) -> Result<FirstLook> {
    let mut look = FirstLook::default();
    let only_scans = matches!(workload, Workload::Table(table) if matches!(table.experiment, Experiment::CountScan));
    let asked: Vec<&str> = variants
        .iter()
        .flat_map(|variant| &variant.settings)
        .map(|setting| setting.name.as_str())
        .collect();
    let mut queries = server_options.queries.clone();
    let mut rows: Option<Fingerprint> = None;
    for at in 0..sides.len() {
        let (earlier, rest) = sides.split_at_mut(at);
        let side = &mut rest[0];
        let name = side.record.name.clone();
        let own_rows = build_and_find_rows(side, only_scans, options)?;
        let rows = rows.get_or_insert(own_rows.clone());
        if own_rows != *rows {
            let baseline = earlier[0].record.name.clone();
            let copied = copy_rows(&mut earlier[0], side)
                .and_then(|()| build_and_find_rows(side, only_scans, options));
            if copied.as_ref().ok() != Some(rows) {
                options.stop.check()?;
                return Err(failure!(
                    "{name} has other rows than {baseline}, and copying them failed; make the set-up give equal rows, without random()"
                ));
            }
            look.warnings.push(format!(
                "set-up gave {name} other rows than {baseline}, so they were replaced with a copy of that variant's"
            ));
        }
        options
            .progress
            .doing(format!("{name}: checking the index"));
        let Side {
            site,
            record,
            indexes,
            ..
        } = side;
        let described = site.with_session(|session, site| {
            let flags = site
                .cluster()
                .and_then(|cluster| cluster.installation.compiler_flags());
            record.server = Some(ServerInfo {
                flags,
                ..catalog::server_info(session, &asked)?
            });
            let Some(index) = indexes.first() else {
                return Ok(());
            };
            record.index = Some(index_of_size(
                indexes
                    .iter()
                    .map(|index| index.bytes as usize / PAGE_SIZE)
                    .sum(),
            ));
            if options.times_only {
                return Ok(());
            }
            if (index.method == "spgist" && indexes.len() == 1) || options.keep_index {
                let data = site.cluster().map(|cluster| cluster.data());
                // Reading pages of a running server needs an extension, which we do not add to the user's database.
                match site.schema().map_or_else(
                    || index.pages(session, data.as_deref()),
                    |_| Err(failure!("it is in your database")),
                ) {
                    Ok(pages) => {
                        if index.method == "spgist" {
                            record.index =
                                Some(describe_spgist(&pages, opclass::named(&index.opclass)));
                        }
                        options
                            .keep_index
                            .then(|| options.save_index(&name, pages))
                            .transpose()?;
                    }
                    Err(error) => look.notes.push(format!(
                        "the pages of {name}'s index were not read: {error}"
                    )),
                }
            }
            if queries.is_none() {
                queries = Some(QuerySet::typical(session, index, rows.rows)?);
            }
            if let Some(answers) = queries
                .as_ref()
                .map(|queries| queries.run(session, indexes))
                .transpose()?
                .flatten()
            {
                record.queries = Some(answers.queries);
                look.notes
                    .extend(answers.notes.iter().map(|note| format!("{name}: {note}")));
            }
            Ok(())
        });
        described.map_err(Side::blame(&name))?;
    }
    look.warnings.extend(
        sides[1..]
            .iter()
            .flat_map(|side| differences(&sides[0], side, &asked)),
    );
    look.warnings.extend(
        sides
            .iter()
            .filter(|side| {
                side.record
                    .server
                    .as_ref()
                    .is_some_and(|server| server.assertions)
            })
            .map(|side| {
                format!(
                    "{} was built with assertions, which slow it and skew its profile",
                    side.record.name
                )
            }),
    );

    let rows = rows.expect("there is a variant");
    let on_server = |name: &str| WorkloadInfo {
        name: name.into(),
        rows: rows.rows,
        digest: hex_digest(rows.hash),
        statement: sides[0].site.statement.clone(),
        ..WorkloadInfo::default()
    };
    let (info, notes) = match workload {
        Workload::Table(table) => (describe_table(table), &table.notes[..]),
        Workload::Script(script) => (on_server(&script.name), &script.notes[..]),
        Workload::LikeIndex(name) => (on_server(name), &[][..]),
    };
    look.notes.extend_from_slice(notes);
    if matches!(workload, Workload::Table(table) if matches!(table.experiment, Experiment::BtreeConcurrently { late_rows: 1.. }))
    {
        look.notes.push(
            "late_rows acts only in the engine: on a server all rows are there from the start"
                .into(),
        );
    }
    Ok(FirstLook {
        workload: info,
        ..look
    })
}

fn build_and_find_rows(side: &mut Side, only_scans: bool, options: Options) -> Result<Fingerprint> {
    side.alone = vec![side.build_alone(None, options)?];
    let Side {
        site,
        indexes,
        record,
        ..
    } = side;
    let found = site.with_session(|session, site| {
        *indexes = site.built_indexes(session)?;
        if indexes.is_empty() && !only_scans {
            return Err(bad_input!(
                "the measured statement built no index; with IF NOT EXISTS, one of that name may exist already"
            ));
        }
        catalog::fingerprint(session, indexes.first().map_or("t", |index| &index.table))
    });
    found.map_err(Side::blame(&record.name))
}

fn copy_rows(from: &mut Side, to: &mut Side) -> Result<()> {
    let table = |side: &Side| {
        side.indexes
            .first()
            .map_or("t".to_string(), |index| index.table.clone())
    };
    let (source, target) = (table(from), table(to));
    to.site.with_session(|receiver, site| {
        site.drop_built(receiver)?;
        receiver.execute(&format!("TRUNCATE {target}"))?;
        from.site.with_session(|sender, _| {
            sender.execute("SET extra_float_digits = 3")?;
            sender.copy_to(
                &format!("COPY {source} TO STDOUT"),
                receiver,
                &format!("COPY {target} FROM STDIN"),
            )
        })
    })
}

/// What differs between two servers besides their version and the settings that were `asked` for.
fn differences(baseline: &Side, other: &Side, asked: &[&str]) -> Vec<String> {
    let (Some(a), Some(b)) = (&baseline.record.server, &other.record.server) else {
        return Vec::new();
    };
    let flags_only_in = |own: &ServerInfo, rest: &ServerInfo| {
        let (own, rest) = own.flags.as_ref().zip(rest.flags.as_ref())?;
        Some(
            own.split(' ')
                .filter(|flag| !rest.split(' ').any(|other| other == *flag))
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    let mut facts = vec![
        ("compiler", a.compiler.clone(), b.compiler.clone()),
        (
            "compiler flags",
            flags_only_in(a, b).unwrap_or_default(),
            flags_only_in(b, a).unwrap_or_default(),
        ),
        (
            "assertions",
            a.assertions.to_string(),
            b.assertions.to_string(),
        ),
    ];
    let settings = a
        .settings
        .iter()
        .filter(|(name, _)| !asked.contains(&name.as_str()));
    facts.extend(settings.filter_map(|(name, value)| {
        Some((name.as_str(), value.clone(), b.settings.get(name)?.clone()))
    }));
    let (first, second) = (&baseline.record.name, &other.record.name);
    let differing = facts.into_iter().filter(|(_, a, b)| a != b);
    differing
        .map(|(what, a, b)| {
            format!("the sides differ in {what}, which can outweigh a patch: {first} has {a:?}, {second} has {b:?}")
        })
        .collect()
}
