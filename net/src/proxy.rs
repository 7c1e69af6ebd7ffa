//! Which proxy serves an address. ureq's own choice ignores the address's scheme.

use hyper_util::client::proxy::matcher::Matcher;
use ureq::Proxy;
use ureq::http::Uri;

use crate::Error;

/// The proxy that curl would use, given the environment's `variable`s.
pub fn choose(
    address: &Uri,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>, Error> {
    let first = |names: &[&'static str]| {
        let mut values = names
            .iter()
            .filter_map(|name| Some((*name, variable(name)?)));
        values.find(|(_, value)| !value.is_empty())
    };
    // curl never reads `HTTP_PROXY`, which a web server's clients can set.
    let names: &[_] = match address.scheme_str() {
        Some("https") => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
    };
    let Some((name, proxy)) = first(names) else {
        return Ok(None);
    };
    let (_, exceptions) = first(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
    // The matcher is here only for its reading of the exceptions: domains, addresses and subnets.
    let matcher = Matcher::builder()
        .all("http://proxy")
        .no(&exceptions)
        .build_lossy();
    if exceptions == "*" || matcher.intercept(address).is_none() {
        return Ok(None);
    }
    Proxy::new(&proxy).map(Some).map_err(|_| Error::Proxy(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(environment: &str, address: &str, expected: Option<&str>) {
        let variable = |name: &str| {
            let mut pairs = environment
                .split(' ')
                .filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
        };
        let proxy = choose(&address.parse().unwrap(), variable).unwrap();
        assert_eq!(proxy.as_ref().map(Proxy::host), expected);
    }

    #[test]
    fn proxies_are_chosen_as_curl_does() {
        check("https_proxy=a:1", "http://127.0.0.1", None);
        check("https_proxy=a:1", "https://example.org", Some("a"));
        check("http_proxy=a:1", "https://example.org", None);
        check("HTTP_PROXY=a:1", "http://example.org", None);
        check(
            "HTTPS_PROXY=a:1 https_proxy=b:1",
            "https://example.org",
            Some("b"),
        );
        check(
            "ALL_PROXY=a:1 http_proxy=b:1",
            "http://example.org",
            Some("b"),
        );
        check("ALL_PROXY=a:1 http_proxy=", "http://example.org", Some("a"));
        check(
            "all_proxy=a:1 no_proxy=example.org",
            "http://packs.example.org",
            None,
        );
        check(
            "all_proxy=a:1 no_proxy=ample.org",
            "http://example.org",
            Some("a"),
        );
        check(
            "all_proxy=a:1 NO_PROXY=x,127.0.0.0/8",
            "http://127.0.0.1:80",
            None,
        );
        check("all_proxy=a:1 no_proxy=*", "http://127.0.0.1", None);
    }
}
