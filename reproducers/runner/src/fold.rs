//! Takes out of a tool's output what differs between runs for no reason worth knowing.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

type Rules = LazyLock<Vec<(Regex, &'static str)>>;

/// Folds line ends, version strings, temporary names, addresses and the line numbers of LLVM's own sources.
/// Every line keeps its number.
pub fn noise(text: &str) -> Cow<'_, str> {
    static RULES: Rules = LazyLock::new(|| {
        compile(&[
            (r"\r\n", "\n"),
            (
                r"((?:clang|LLVM|llvm|LLD) (?:version )?|LLVM)[0-9]+\.[0-9]+\.[0-9]+[a-z0-9]*(?: \([!-'*-~]+ [0-9a-f]{40}\))?",
                "${1}<version>",
            ),
            (r"(/clang[/-])[0-9]+(?:\.[0-9]+)*", "${1}<version>"),
            (
                r"([/\\]tmp[/\\][!#-&(-+\--~]*?-)[0-9a-f]{6}(?:[0-9a-f]{2})?(?-u:\b)",
                "${1}<temporary>",
            ),
            (r"(-cuid=|__hip_cuid_)[0-9a-f]{12,16}", "${1}<id>"),
            (r"( \(|Node )0x[0-9a-f]{6,8}([):])", "${1}<address>${2}"),
            (
                r"(?m)^((?:Assertion failed: .*: |UNREACHABLE executed at .*:))[0-9]+([)!])$",
                "${1}<line>${2}",
            ),
        ])
    });
    apply(&RULES, text)
}

/// One message, without its noise, its folders and its spacing.
pub fn message(text: &str) -> String {
    static RULES: Rules = LazyLock::new(|| {
        compile(&[
            (
                r#"(^|[ '"`=(),:\]}])(?:\.{0,2}/[!#-&*+\-.0-9;-~]*)*/([A-Za-z0-9_.<])"#,
                "${1}${2}",
            ),
            (
                r"(?-u:\b)C:(?:[/\\]+[!#-&*+\-.0-9;-\[\]-~]+)*[/\\]+|\.exe(:)",
                "${1}",
            ),
            (r"0x[0-9a-f]{6,}", "<address>"),
        ])
    });
    let text = noise(text);
    Vec::from_iter(apply(&RULES, &text).split_whitespace()).join(" ")
}

/// An error of the compiler's own, without the numbers and names that it took from the input.
pub fn operands(text: &str) -> String {
    static RULES: Rules = LazyLock::new(|| {
        compile(&[
            (r"(?-u:\b)t[0-9]+(?-u:\b)", "t"),
            (r"%[A-Za-z0-9_.]+", "%"),
            (r" \(?in function:? [!-~]+", ""),
            (r"Found [0-9]+ machine", "Found machine"),
        ])
    });
    apply(&RULES, text).into_owned()
}

fn compile(rules: &[(&str, &'static str)]) -> Vec<(Regex, &'static str)> {
    let compile = |(pattern, replacement): &(&str, &'static str)| {
        (Regex::new(pattern).expect("a valid pattern"), *replacement)
    };
    rules.iter().map(compile).collect()
}

fn apply<'a>(rules: &Rules, text: &'a str) -> Cow<'a, str> {
    let mut text = Cow::Borrowed(text);
    for (pattern, replacement) in rules.iter() {
        if let Cow::Owned(replaced) = pattern.replace_all(&text, *replacement) {
            text = replaced.into();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_and_temporary_names_are_folded() {
        let line = |version: &str, major: &str, name: &str| {
            format!(
                "clang version {version}\n \"/llvm/lib/clang/{major}\" \"-o\" \"/tmp/a-gfx906-{name}.o\""
            )
        };
        let (old, new) = (
            line("19.1.7", "19", "35f0ee"),
            line("23.0.0git", "23", "000a1b"),
        );
        assert_eq!(noise(&old), noise(&new));
        assert!(noise(&old).contains("gfx906"));
    }

    #[test]
    fn code_is_left_alone() {
        let code = "movl $0x1234567, %eax # imm = 0x1234567\nfadd double 0x3FF00000, 1.2.3\n";
        assert_eq!(noise(code), code);
    }

    #[test]
    fn a_message_loses_its_folders() {
        assert_eq!(message("type(0)/llvm/bin/opt: no"), "type(0)opt: no");
        assert_eq!(
            message("/llvm/bin/llc:  cannot open '/src/a/b.ll' at 0x26e76c0, a/b and 1 / 2"),
            "llc: cannot open 'b.ll' at <address>, a/b and 1 / 2"
        );
    }
}
