//! Reads the files that lit writes for `-o` and `--xunit-xml-output`.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event};
use serde::Deserialize;

use super::body::Body;
use super::failures::Failures;
use super::name::Name;
use super::{Log, LogError, Origin, failure_status};
use crate::Status;

/// None if the text is not a report.
pub(super) fn read(text: &str) -> Option<Result<Log, LogError>> {
    let text = text.trim_start();
    let head = &text[..text.floor_char_boundary(400)];
    let is_json = head.strip_prefix('{').is_some_and(|rest| {
        let keys = ["\"__version__\"", "\"elapsed\"", "\"tests\""];
        keys.iter().any(|key| rest.trim_start().starts_with(key))
    });
    let (format, failures) = if is_json {
        ("JSON", read_json(text).map_err(|error| error.to_string()))
    } else if head.starts_with('<') && head.contains("<testsuite") {
        ("xunit", read_xunit(text).map_err(|error| error.to_string()))
    } else {
        return None;
    };
    Some(match failures {
        Ok(failures) => Ok(Log {
            failures: failures.finish(),
            crashes: Vec::new(),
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
#[serde(from = "JsonTest")]
struct JsonFailure(Option<Box<(Name, Status, Body)>>);

impl From<JsonTest> for JsonFailure {
    fn from(test: JsonTest) -> Self {
        let failed = failure_status(&test.code).zip(Name::parse(&test.name));
        Self(failed.map(|(status, name)| {
            Box::new((name, status, Body::parse(&test.output.unwrap_or_default())))
        }))
    }
}

fn read_json(text: &str) -> serde_json::Result<Failures> {
    let report: JsonReport = serde_json::from_str(text)?;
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
