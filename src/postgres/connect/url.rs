//! URLs whose password holds an unescaped `@`, `/` or `?`.
//!
//! libpq would take part of such a password for the host, and name it in its error.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::libpq;
use crate::error::{Result, bad_input};

/// `text` with the user and password escaped, if it is a URL.
pub fn with_login_escaped(text: &str) -> Result<String> {
    let Some((scheme, rest)) = text.split_once("://") else {
        return Ok(text.into());
    };
    if scheme.contains('=') {
        // The URL is some keyword's value.
        return Ok(text.into());
    }
    if !["postgres", "postgresql"].contains(&scheme) {
        return Err(bad_input!("a URL starts with postgresql://"));
    }
    let (rest, parameters) = rest.split_at(start_of_parameters(rest));
    let parameters = parameters.replace('@', "%40");
    let unchanged = format!("{scheme}://{rest}{parameters}");
    let Some((login, place)) = rest.rsplit_once('@') else {
        return Ok(unchanged);
    };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if user.contains(['/', '[']) {
        // The `@` is in the database's name.
        return Ok(unchanged);
    }
    let could_be_port = password
        .split_once('/')
        .is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    if could_be_port && !place.contains(['/', ':']) {
        return Err(bad_input!(
            "this URL can be read in two ways; \
             write a / in the password as %2F, and an @ in the database's name as %40"
        ));
    }
    let (user, password) = (escaped(user), escaped(password));
    Ok(format!("{scheme}://{user}:{password}@{place}{parameters}"))
}

fn start_of_parameters(url: &str) -> usize {
    libpq::keywords()
        .iter()
        .filter_map(|keyword| url.find(&format!("?{}=", keyword.name)))
        .min()
        .unwrap_or(url.len())
}

fn escaped(part: &str) -> String {
    let bytes: Vec<u8> = percent_decode_str(part).collect();
    percent_encode(&bytes, NON_ALPHANUMERIC).to_string()
}
