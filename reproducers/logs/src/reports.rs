//! Reads the files that lit writes for `-o` and `--xunit-xml-output`.

use std::borrow::Cow;
use std::sync::LazyLock;

use quick_xml::events::{BytesStart, Event};
use regex::Regex;
use repro_model::{Origin, Status};
use serde::Deserialize;

use crate::body::Body;
use crate::failures::Failures;
use crate::name::Name;
use crate::{Log, LogError, failure_status};

/// None if the text is not a report.
pub(crate) fn read(text: &str) -> Option<Result<Log, LogError>> {
    // A pasted report may follow a code fence or a line of introduction.
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\{\s*"(?:__version__|elapsed|tests)"|<testsuites?[ >]"#).unwrap()
    });
    let start = START.find(&text[..text.floor_char_boundary(400)])?.start();
    let text = &text[start..];
    let (format, failures) = match text.starts_with('{') {
        true => ("JSON", read_json(text).map_err(|error| error.to_string())),
        false => ("xunit", read_xunit(text).map_err(|error| error.to_string())),
    };
    Some(match failures {
        Ok(failures) => Ok(Log {
            failures: failures.finish(),
            ..Log::default()
        }),
        Err(cause) => Err(LogError::Report { format, cause }),
    })
}

#[derive(Deserialize)]
struct JsonReport {
    tests: Vec<JsonFailure>,
}

#[derive(Deserialize)]
struct JsonTest {
    name: String,
    code: String,
    output: Option<String>,
}

/// Each test is boiled down as it is parsed, so that a report's output is never held twice.
#[derive(Deserialize)]
#[serde(try_from = "JsonTest")]
struct JsonFailure(Option<Box<(Name, Status, Body)>>);

impl TryFrom<JsonTest> for JsonFailure {
    type Error = String;

    fn try_from(test: JsonTest) -> Result<Self, String> {
        const EXPECTED: [&str; 7] = [
            "PASS",
            "FLAKYPASS",
            "XFAIL",
            "UNSUPPORTED",
            "SKIPPED",
            "EXCLUDED",
            "FIXED",
        ];
        if EXPECTED.contains(&test.code.as_str()) {
            return Ok(Self(None));
        }
        let status = failure_status(&test.code);
        let status =
            status.ok_or_else(|| format!("{:?} is not one of lit's results", test.code))?;
        let name = Name::parse(&test.name);
        let name =
            name.ok_or_else(|| format!("{:?} is not of the form `Suite :: test`", test.name))?;
        let body = Body::parse(&test.output.unwrap_or_default());
        Ok(Self(Some(Box::new((name, status, body)))))
    }
}

fn read_json(text: &str) -> serde_json::Result<Failures> {
    let report = JsonReport::deserialize(&mut serde_json::Deserializer::from_str(text))?;
    let mut failures = Failures::default();
    for failure in report.tests.into_iter().filter_map(|test| test.0) {
        let (name, status, body) = *failure;
        failures.add_status(name.clone(), status, &Origin::default());
        failures.add_body(name, body, &Origin::default());
    }
    Ok(failures)
}

fn read_xunit(text: &str) -> Result<Failures, Box<dyn std::error::Error>> {
    let mut reader = quick_xml::Reader::from_str(text);
    let mut failures = Failures::default();
    let mut name = None;
    let mut output: Option<String> = None;
    let mut depth = 0_usize;
    loop {
        let piece: Cow<str> = match reader.read_event()? {
            Event::Start(tag) => {
                depth += 1;
                match tag.name().as_ref() {
                    "testcase" => name = case_name(&tag)?,
                    "failure" => output = Some(String::new()),
                    _ => {}
                }
                continue;
            }
            Event::End(_) => {
                depth = depth.saturating_sub(1);
                if let Some((output, mut name)) = output.take().zip(name.clone()) {
                    let body = Body::parse(&output);
                    name.restore_dots(&body);
                    failures.add_body(name, body, &Origin::default());
                }
                continue;
            }
            Event::CData(data) => data.into_inner(),
            Event::Text(text) => text.into_inner(),
            Event::GeneralRef(entity) => quick_xml::escape::unescape(&format!("&{};", &*entity))?
                .into_owned()
                .into(),
            Event::Eof if depth > 0 => return Err("it ends in the middle of an element".into()),
            Event::Eof => return Ok(failures),
            _ => continue,
        };
        if let Some(output) = &mut output {
            output.push_str(&piece);
        }
    }
}

fn case_name(tag: &BytesStart) -> Result<Option<Name>, Box<dyn std::error::Error>> {
    let mut parts = Vec::new();
    for key in ["classname", "name"] {
        if let Some(attribute) = tag.try_get_attribute(key)? {
            parts.push(quick_xml::escape::unescape(&attribute.value)?.into_owned());
        }
    }
    Ok(Name::parse_dotted(&parts.join("/")))
}
