//! A profile in the form of `perf report --stdio --no-children`.

use crate::profile::Profile;
use crate::text::printable;

pub fn render(profile: &Profile) -> String {
    let mut out = format!("# {}\n#\n", printable(&profile.title));
    if let Some((samples, seconds)) = profile.samples.zip(profile.seconds) {
        out += &format!(
            "# Samples: {samples} of event 'cpu-clock'\n# Event count (approx.): {:.0}\n#\n",
            seconds * 1e9
        );
    }
    out += "# Overhead  Symbol\n# ........  ..............................\n#\n";
    out.extend(
        profile
            .leaves()
            .map(|function| format!("{:>9.2}%  [.] {}\n", function.self_percent, function.symbol)),
    );
    out
}
