//! From the verdict to a cause, to its line and its callers.

use super::driver::Browser;
use super::graphs::{colours_in_svg, colours_on_page};
use crate::causes::run_of_an_edit;

const NAMED_LINE_IS_IN_SIGHT: &str = "all('.lines .named').some(inSight)";

#[test]
fn a_cause_leads_to_its_line_and_only_its_frames_have_colour() {
    let Some(browser) = Browser::start() else {
        return;
    };
    browser.emulate(1300, "light");
    let build = "build --opt memset,procinfo --rows 20000 --runs 4 --out run";
    browser.sandbox.run(build).exits(0);
    browser.open("run/report.html");
    browser.click("//a[.='spg_do_insert -> memset']");
    browser.holds(NAMED_LINE_IS_IN_SIGHT);
    assert!(browser.text(".lines .named").contains("c_memset::<"));
    browser.holds(
        "rows('#callees').some((row) => row[0] == 'memset' && row[1].endsWith(' \u{2192} 0'))",
    );

    let address = browser.eval("location.hash");
    browser.open(&format!("run/report.html{}", address.as_str().unwrap()));
    browser.holds(NAMED_LINE_IS_IN_SIGHT);
    let coloured = colours_on_page(&browser);
    assert!(
        coloured.iter().any(|frame| frame.contains("memset")),
        "{coloured:?}"
    );
    assert!(
        !coloured
            .iter()
            .any(|it| it.starts_with('+') || it.contains("proc_info")),
        "{coloured:?}"
    );
    browser.select("after", "control");
    assert_eq!(colours_on_page(&browser), [""; 0]);
    assert_eq!(colours_in_svg(&browser, "run/memset.diff.svg"), coloured);
    assert_eq!(colours_in_svg(&browser, "run/control.diff.svg"), [""; 0]);
}

#[test]
#[ignore = "slow"]
fn a_servers_graph_is_drawn_by_instructions_or_by_time() {
    let Some((browser, (sandbox, _))) = Browser::start().zip(run_of_an_edit()) else {
        return;
    };
    let folder = sandbox.path("run").display().to_string();
    browser.open(&format!("{folder}/report.html"));
    assert!(
        browser
            .text("#graphs figcaption")
            .starts_with("old: 100.00%")
    );
    let coloured = colours_on_page(&browser);
    for (frame, is_coloured) in [
        ("+mix_fold", true),
        ("+btbuild", true),
        ("+mix_multiply", false),
    ] {
        assert_eq!(
            coloured.contains(&frame.into()),
            is_coloured,
            "{coloured:?}"
        );
    }
    browser.select("by", "time");
    assert!(browser.text("#graphs figcaption").ends_with(" ms"));
    assert_eq!(
        colours_in_svg(&browser, &format!("{folder}/new.diff.svg")),
        coloured
    );
}
