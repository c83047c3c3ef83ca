//! A profile in the form of `perf report --stdio --no-children`.

use crate::profile::Profile;
use crate::text::printable;

pub fn render(profile: &Profile) -> String {
    let mut out = format!("# {}\n#\n", printable(&profile.title));
    let clock = profile.seconds.map(|_| "cpu-clock");
    match (profile.samples, profile.coverage.event.as_deref().or(clock)) {
        (Some(samples), Some(event)) => {
            out += &format!("# Samples: {samples} of event '{event}'\n");
            if let Some(seconds) = profile.seconds {
                out += &format!("# Event count (approx.): {:.0}\n", seconds * 1e9);
            }
            out += "#\n";
        }
        (None, Some(event)) => out += &format!("# Event '{event}'\n#\n"),
        (_, None) => {}
    }
    out += "# Overhead  Symbol\n# ........  ..............................\n#\n";
    out.extend(
        profile
            .leaves()
            .map(|function| format!("{:>9.2}%  [.] {}\n", function.self_percent, function.symbol)),
    );
    out
}
