//! Blocks as text of a given width: for the terminal, and for a mailing list.

use console::{Style as Ink, Term};
use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::peaker::Priority;
use tabled::settings::style::HorizontalLine;
use tabled::settings::{Alignment, Padding, Style, Width};
use textwrap::WordSplitter;
use textwrap::core::display_width;

use super::sections::{Fact, Section, Table, code_lines};
use super::{panels, wrap};
use crate::text::printable;

pub const MAIL_WIDTH: usize = 72;
const SCREEN_WIDTH: usize = 80;
const NARROWEST: usize = 20;
const WIDEST_PROSE: usize = 100;
const INDENT: &str = "    ";

pub fn mail(sections: &[Section]) -> String {
    let page = TextPage {
        width: MAIL_WIDTH,
        prose_width: MAIL_WIDTH,
        has_colour: false,
    };
    page.render(sections)
}

/// A pipe gets unbroken lines, unless `COLUMNS` asks for a width.
pub fn terminal(sections: &[Section]) -> String {
    let width = asked_width().or(terminal_width());
    let page = TextPage {
        width: width.unwrap_or(usize::MAX),
        prose_width: width.map_or(usize::MAX, |width| width.min(WIDEST_PROSE)),
        has_colour: has_colour(),
    };
    page.render(sections)
}

/// For a brief report, which looks the same in a wide terminal, in a pipe and in a log.
pub fn screen(sections: &[Section]) -> String {
    let page = TextPage {
        width: screen_width(),
        prose_width: screen_width(),
        has_colour: has_colour(),
    };
    page.render(sections)
}

pub fn screen_width() -> usize {
    let usual = terminal_width().map_or(SCREEN_WIDTH, |width| width.min(SCREEN_WIDTH));
    asked_width().unwrap_or(usual)
}

fn asked_width() -> Option<usize> {
    let columns: usize = std::env::var("COLUMNS").ok()?.parse().ok()?;
    Some(columns.max(NARROWEST))
}

fn terminal_width() -> Option<usize> {
    let (_, columns) = Term::stdout().size_checked()?;
    Some(usize::from(columns).max(NARROWEST))
}

fn has_colour() -> bool {
    let refuses_colour = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    console::colors_enabled() && !refuses_colour
}

struct TextPage {
    width: usize,
    prose_width: usize,
    has_colour: bool,
}

impl TextPage {
    fn render(&self, sections: &[Section]) -> String {
        let mut out = String::new();
        for (at, section) in sections.iter().enumerate() {
            if at > 0 && !belong_together(&sections[at - 1], section) {
                out.push('\n');
            }
            out += &self.section(section);
            out.push('\n');
        }
        out
    }

    fn section(&self, section: &Section) -> String {
        let bold = |text: &str| self.prose(text, Ink::new().bold());
        match section {
            Section::Lead(text) => self.lead(text),
            Section::Text(text) => self.prose(text, Ink::new()),
            Section::Warning(text) => self.prose(&format!("warning: {text}"), Ink::new().yellow()),
            Section::Note(text) => self.prose(&format!("note: {text}"), Ink::new()),
            Section::Sql(sql) => self.paint(self.sql(sql), Ink::new().cyan()),
            Section::Table(table) if table.title.is_empty() => self.table(table),
            Section::Table(table) => format!("{}\n{}", bold(&table.title), self.table(table)),
            Section::Facts { title, facts } => {
                let lines: Vec<String> = facts.iter().flat_map(|fact| self.fact(fact)).collect();
                format!("{}\n{}", bold(title), lines.join("\n"))
            }
        }
    }

    fn paint(&self, text: String, ink: Ink) -> String {
        let ink = ink.force_styling(self.has_colour);
        ink.apply_to(text).to_string()
    }

    fn prose(&self, text: &str, ink: Ink) -> String {
        // A hyphen may be part of a flag or a path.
        let options = textwrap::Options::new(self.prose_width);
        let options = options.word_splitter(WordSplitter::NoHyphenation);
        self.paint(textwrap::fill(&printable(text), options), ink)
    }

    /// Each statement starts a line, where that takes no more lines.
    fn lead(&self, text: &str) -> String {
        let bold = |text: &str| self.prose(text.trim_end(), Ink::new().bold());
        let filled = bold(text);
        let statements = text.split_inclusive("; ");
        let statements = statements.flat_map(|part| part.split_inclusive(". "));
        let by_statement = Vec::from_iter(statements.map(bold)).join("\n");
        if by_statement.lines().count() <= filled.lines().count() {
            return by_statement;
        }
        filled
    }

    fn sql(&self, sql: &str) -> String {
        let mut lines = Vec::new();
        for line in code_lines(sql) {
            let indented = format!("{INDENT}{line}");
            lines.extend(wrap::sql(indented.trim_end(), self.prose_width));
        }
        lines.join("\n")
    }

    /// Commands, and values of several lines, go below the name unless all fits on one line.
    fn fact(&self, fact: &Fact) -> Vec<String> {
        let name = format!("  {}:", printable(&fact.name));
        let values = code_lines(&fact.value);
        if let [value] = &values[..]
            && name.chars().count() + 1 + value.chars().count() <= self.prose_width
        {
            return vec![format!("{name} {value}")];
        }
        let whole_words = textwrap::Options::new(self.prose_width)
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation)
            .subsequent_indent(INDENT);
        if let [value] = &values[..]
            && !fact.is_shell
        {
            return vec![textwrap::fill(&format!("{name} {value}"), whole_words)];
        }
        let mut lines = vec![textwrap::fill(&name, &whole_words)];
        for value in values {
            if fact.is_shell {
                let parts = wrap::shell(&value, self.prose_width - INDENT.len());
                lines.extend(parts.iter().map(|part| format!("{INDENT}{part}")));
            } else {
                let indented = whole_words.clone().initial_indent(INDENT);
                lines.push(textwrap::fill(&value, indented));
            }
        }
        lines
    }

    fn table(&self, table: &Table) -> String {
        let panels = panels::split(table, self.width);
        let drawn: Vec<String> = panels.iter().map(|panel| self.panel(panel)).collect();
        drawn.join("\n\n")
    }

    fn panel(&self, table: &Table) -> String {
        let header = printable_cells(&table.header);
        let mut grid = draw(table, header.clone());
        // The padding after the last column is not printed.
        let is_too_wide = |grid: &tabled::Table| grid.total_width().saturating_sub(1) > self.width;
        if is_too_wide(&grid) && !table.title.is_empty() {
            // Headings give way before figures do.
            let stacked = header.iter().enumerate().map(|(column, name)| {
                let cells = table.rows.iter().map(|row| display_width(&row[column]));
                let widest = cells.chain(name.split(' ').map(display_width)).max();
                textwrap::fill(name, widest.unwrap_or(1))
            });
            grid = draw(table, stacked.collect());
        }
        if is_too_wide(&grid) && table.ends_in_code {
            return self.cut_off(&grid.to_string());
        }
        if is_too_wide(&grid) {
            // Wrapping garbles a cell that has several lines already.
            grid = draw(table, header);
            let narrower = Width::wrap(self.width).keep_words(true);
            grid.with(narrower.priority(Priority::max(false)));
        }
        self.cut_off(&grid.to_string())
    }

    fn cut_off(&self, text: &str) -> String {
        let cut = |line| {
            let is_rule = str::starts_with(line, "---");
            console::truncate_str(line, self.width, if is_rule { "" } else { "..." })
        };
        Vec::from_iter(text.lines().map(str::trim_end).map(cut)).join("\n")
    }
}

/// No blank line stands between warnings and notes, or between SQL and the text that introduces it.
fn belong_together(first: &Section, second: &Section) -> bool {
    use Section::{Lead, Note, Sql, Text, Warning};
    matches!(
        (first, second),
        (Warning(_) | Note(_), Warning(_) | Note(_)) | (Lead(_) | Text(_) | Sql(_), Sql(_))
    )
}

fn printable_cells(cells: &[String]) -> Vec<String> {
    cells.iter().map(|cell| printable(cell).into()).collect()
}

fn draw(table: &Table, header: Vec<String>) -> tabled::Table {
    let mut builder = Builder::new();
    builder.push_record(header);
    for row in &table.rows {
        builder.push_record(printable_cells(row));
    }
    let mut grid = builder.build();
    if table.title.is_empty() {
        grid.with(Style::blank());
    } else {
        let rule = HorizontalLine::new('-').intersection('-');
        grid.with(Style::blank().horizontals([(1, rule)]));
    }
    grid.with(Padding::new(0, 1, 0, 0));
    for column in (0..table.header.len()).filter(|column| table.is_numeric(*column)) {
        grid.modify(Columns::one(column), Alignment::right());
    }
    grid
}
