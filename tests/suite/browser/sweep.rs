//! A sweep's heat map, and the pages of its cells.

use serde_json::json;

use super::driver::Browser;
use crate::stored_run::comparison;
use crate::sweep::ON_ENGINE;

#[test]
fn a_sweeps_squares_are_marked_links_and_each_cell_leads_back() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let sandbox = &browser.sandbox;
    let mut sweep = sandbox.run(&format!("{ON_ENGINE} --out s --json")).json();
    let cells = sweep["cells"].as_array_mut().unwrap();
    for (at, cell) in cells.iter_mut().enumerate() {
        let [low, high] = [[1.9, 2.1], [1.1, 1.2], [0.7, 0.8], [0.99, 1.01]][at.min(3)];
        cell["comparisons"] = json!([comparison("<b>labels", "cpu", low, high)]);
    }
    let fault = "labels gave a \"wrong\" <b>answer";
    cells[5]["faults"] = json!([fault]);
    sandbox.write("s/sweep.json", sweep.to_string());
    sandbox
        .sh("spgbench show s --format html > s/page.html")
        .exits(0);
    browser.open("s/page.html");
    let colours =
        "new Set(all('.heat td:not(.failed)').map((td) => getComputedStyle(td).backgroundColor))";
    assert_eq!(browser.eval(&format!("{colours}.size")), 4);
    assert_eq!(
        browser.eval("[all('.heat td').length, all('h2 b').length]"),
        json!([6, 0])
    );
    browser.holds("all('.heat td').every((td) => getComputedStyle(td.lastChild).textDecorationLine == 'underline')");
    assert_eq!(browser.text(".heat .worst + a"), "+100.0%");
    assert_eq!(
        browser.eval("all('td:has(.failed)').map((td) => td.title)"),
        json!([fault])
    );
    assert_eq!(
        browser.text(".heat-legend > *"),
        "Faster | slower | worst | failed"
    );

    browser.click("//table[@class='heat']//a[.='+100.0%']");
    let worst = &sweep["cells"][0];
    let [rows, order] = ["rows", "order"].map(|axis| worst["values"][axis].as_str().unwrap());
    assert_eq!(
        browser.text("#cell b"),
        format!("rows={rows}, order={order}")
    );
    assert_eq!(browser.eval("all('#ratios').length"), 1);
    browser.click("//a[.='Back to all cells']");
    browser.holds("location.href.endsWith('/s/sweep.html') && all('.heat').length > 0");

    let page = sandbox.read(&format!("s/{}/report.html", worst["run"].as_str().unwrap()));
    sandbox.write("report.html", page);
    browser.open("report.html");
    assert_eq!(
        browser.eval("[all('#cell b').length, all('a').length]"),
        json!([1, 0])
    );
}
