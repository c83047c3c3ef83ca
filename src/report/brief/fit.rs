//! Fills a page of limited length with as much of each part as fits.

use crate::report::sections::Section;

/// One subject of a report, in forms from the shortest to the longest. The shortest is always
/// shown, so a part that may be left out begins with an empty form.
#[derive(Default)]
pub struct Part(Vec<Vec<Section>>);

impl Part {
    pub fn whole(sections: impl IntoIterator<Item = Section>) -> Part {
        Part(vec![sections.into_iter().collect()])
    }

    pub fn in_forms(forms: impl IntoIterator<Item = Vec<Section>>) -> Part {
        Part(forms.into_iter().collect())
    }

    pub fn optional(mut self) -> Part {
        self.0.insert(0, Vec::new());
        self
    }

    pub fn sections_mut(&mut self) -> impl Iterator<Item = &mut Section> {
        self.0.iter_mut().flatten()
    }
}

/// The parts take turns at growing by one form, so that no early part uses up the page.
pub fn fit(parts: Vec<Part>, fits: impl Fn(&[Section]) -> bool) -> Vec<Section> {
    let page = |chosen: &[usize]| -> Vec<Section> {
        let forms = parts.iter().zip(chosen);
        let forms = forms.filter_map(|(part, form)| part.0.get(*form));
        forms.flatten().cloned().collect()
    };
    let mut chosen = vec![0; parts.len()];
    let most_forms = parts.iter().map(|part| part.0.len()).max().unwrap_or(0);
    for form in 1..most_forms {
        for at in (0..parts.len()).filter(|at| form < parts[*at].0.len()) {
            let shorter = std::mem::replace(&mut chosen[at], form);
            if !fits(&page(&chosen)) {
                chosen[at] = shorter;
            }
        }
    }
    page(&chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn growing(name: &str, lengths: &[usize]) -> Part {
        let form = |length: &usize| vec![Section::Text(name.into()); *length];
        Part::in_forms(lengths.iter().map(form))
    }

    fn page(most: usize) -> String {
        let parts = vec![
            growing("a", &[1, 2, 3]),
            growing("b", &[9]).optional(),
            growing("c", &[1, 2]).optional(),
        ];
        let text = |section| match section {
            Section::Text(text) => text,
            _ => String::new(),
        };
        let sections = fit(parts, |sections| sections.len() <= most);
        sections.into_iter().map(text).collect()
    }

    #[test]
    fn parts_grow_in_turn_and_never_lose_their_shortest_form() {
        assert_eq!([0, 3, 4, 5].map(page), ["a", "aac", "aaac", "aaacc"]);
    }
}
