//! Shrinks C, C++ and HIP by their syntax trees.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::search::{Edit, Search};

/// Edits that seldom work are tried one by one, and only on an input this small.
const SMALL: usize = 6000;
const MAX_DEPTH: usize = 40;

pub fn reduce(search: &Search) {
    until_settled(search);
    // What the headers supply can shrink too, once it is in the file.
    if search.best().contains("#include") && preprocessed(search).is_some_and(|it| search.offer(it))
    {
        until_settled(search);
    }
    search.edit(usize::MAX, |text| {
        on_tree(text, |top| short_names(top, text))
    });
    search.offer(tidy(&search.best()));
}

fn until_settled(search: &Search) {
    let edit = |run, find: &dyn Fn(Node, &str) -> Vec<Edit>| {
        search.edit(run, |text| on_tree(text, |top| find(top, text)));
    };
    let size = || {
        search
            .best()
            .split_whitespace()
            .map(str::len)
            .sum::<usize>()
    };
    loop {
        let before = size();
        edit(usize::MAX, &|top, _| bodies(top));
        for depth in 0..MAX_DEPTH {
            let mut is_last = false;
            search.edit(usize::MAX, |text| {
                let edits = on_tree(text, |top| items(top, depth));
                is_last = edits.is_empty();
                edits
            });
            if is_last {
                break;
            }
        }
        search.offer(tidy(&search.best()));
        // While whole items still go quickly, finer edits would be spent on what is about to go.
        if size() * 10 > before * 8 || size() < SMALL / 10 {
            edit(1, &|top, text| unwrapped(top, text, size() < SMALL));
            if size() < SMALL {
                edit(1, &|top, _| parts(top));
                for width in [1, 2, 3] {
                    edit(1, &|top, _| tokens(top, width));
                }
            }
        }
        if size() >= before || search.interruption().is_some() {
            return;
        }
    }
}

fn on_tree(text: &str, find: impl FnOnce(Node) -> Vec<Edit>) -> Vec<Edit> {
    let mut parser = Parser::new();
    (parser.set_language(&tree_sitter_cpp::LANGUAGE.into()))
        .expect("the grammar suits the library");
    parser
        .parse(text, None)
        .map_or(Vec::new(), |tree| find(tree.root_node()))
}

fn preprocessed(search: &Search) -> Option<String> {
    let case = &search.case;
    let heading = case
        .heading
        .replace(" -emit-obj", "")
        .replace(" -o /dev/null", "");
    let test = case.with_text(format!(
        "{} -E -P -o -\n{}",
        heading.trim_end(),
        search.best()
    ));
    let seen = case.lead.again(&test, &search.options).ok()?;
    seen.failure().is_none().then(|| seen.output().to_owned())
}

/// All nodes, each after those inside it, so that a search from the end meets the outer ones first.
fn nodes(top: Node) -> Vec<Node> {
    let (mut all, mut pending) = (Vec::new(), vec![top]);
    while let Some(node) = pending.pop() {
        all.push(node);
        pending.extend(node.children(&mut node.walk()));
    }
    all.reverse();
    all
}

fn named(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn is_list(node: Node) -> bool {
    let kind = node.kind();
    kind.ends_with("_list")
        || kind.starts_with("preproc_if")
        || matches!(
            kind,
            "translation_unit"
                | "compound_statement"
                | "base_class_clause"
                | "case_statement"
                | "ERROR"
        )
}

/// Makes each function a declaration.
fn bodies(top: Node) -> Vec<Edit> {
    let functions = nodes(top)
        .into_iter()
        .filter(|it| it.kind() == "function_definition");
    let edit = |function: Node| {
        let start = function.child_by_field_name("declarator")?.end_byte();
        Some(Edit::replace(
            start..function.child_by_field_name("body")?.end_byte(),
            ";",
        ))
    };
    functions.filter_map(edit).collect()
}

/// Removes the items of the lists that lie inside `depth` others.
fn items(top: Node, depth: usize) -> Vec<Edit> {
    let (mut edits, mut pending) = (Vec::new(), vec![(top, 0)]);
    while let Some((node, lists)) = pending.pop() {
        if !is_list(node) || lists < depth {
            pending.extend(
                named(node)
                    .into_iter()
                    .map(|it| (it, lists + usize::from(is_list(node)))),
            );
            continue;
        }
        let children = Vec::from_iter(node.children(&mut node.walk()));
        for (index, item) in children
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_named())
            .rev()
        {
            let is = |at: Option<usize>, kinds: &[&str]| {
                children.get(at?).filter(|it| kinds.contains(&it.kind()))
            };
            let range = match (
                is(Some(index + 1), &[",", ";"]),
                is(index.checked_sub(1), &[","]),
            ) {
                (Some(after), _) => item.start_byte()..after.end_byte(),
                (None, Some(before)) => before.start_byte()..item.end_byte(),
                (None, None) => item.byte_range(),
            };
            edits.push(Edit::replace(range, ""));
        }
    }
    edits.reverse();
    edits
}

/// Puts in a node's place something that it holds, or the simplest of its kind.
fn unwrapped(top: Node, text: &str, is_small: bool) -> Vec<Edit> {
    let mut edits = Vec::new();
    for node in nodes(top)
        .into_iter()
        .filter(|it| it.is_named() && *it != top)
    {
        let (kind, whole) = (node.kind(), node.byte_range());
        let only = |inner: Range<usize>| {
            let round = [whole.start..inner.start, inner.end..whole.end];
            Edit(round.map(|range| (range, String::new())).into())
        };
        let is_scope = matches!(kind, "namespace_definition" | "linkage_specification");
        if let Some(body) = node
            .child_by_field_name("body")
            .filter(|it| is_scope && text[it.byte_range()].ends_with('}'))
        {
            edits.push(only(body.start_byte() + 1..body.end_byte() - 1));
        }
        let is_type = matches!(
            kind,
            "template_type"
                | "decltype"
                | "dependent_type"
                | "sized_type_specifier"
                | "type_descriptor"
        );
        let is_value = kind.ends_with("_expression");
        if is_type && whole.len() > 3 {
            edits.push(Edit::replace(whole.clone(), "int"));
        }
        if is_small && !is_list(node) {
            let inner = named(node)
                .into_iter()
                .flat_map(|it| if is_list(it) { named(it) } else { vec![it] });
            edits.extend(
                inner
                    .filter(|it| it.byte_range() != whole)
                    .map(|it| only(it.byte_range())),
            );
            edits.extend(is_value.then(|| Edit::replace(whole.clone(), "0")));
        }
    }
    edits
}

/// Removes any one node that has others inside it.
fn parts(top: Node) -> Vec<Edit> {
    let inner = nodes(top)
        .into_iter()
        .filter(|it| it.child_count() > 1 && *it != top);
    inner
        .map(|node| Edit::replace(node.byte_range(), ""))
        .collect()
}

fn tokens(top: Node, width: usize) -> Vec<Edit> {
    let leaves = Vec::from_iter(
        nodes(top)
            .into_iter()
            .filter(|it| it.child_count() == 0 && !it.is_missing()),
    );
    let remove = |run: &[Node]| Edit::replace(run[0].start_byte()..run[width - 1].end_byte(), "");
    leaves.windows(width).map(remove).collect()
}

/// Gives each long name a short one that is not in use.
fn short_names(top: Node, text: &str) -> Vec<Edit> {
    let mut uses = BTreeMap::<_, Vec<_>>::new();
    for node in nodes(top)
        .into_iter()
        .filter(|it| it.child_count() == 0 && it.kind().ends_with("identifier"))
    {
        uses.entry(&text[node.byte_range()])
            .or_default()
            .push(node.byte_range());
    }
    let taken = HashSet::<_>::from_iter(text.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let letters = || ('a'..='z').map(String::from);
    let free =
        letters().chain(letters().flat_map(|it| (0..10).map(move |digit| format!("{it}{digit}"))));
    let free = free.filter(|name| !taken.contains(name.as_str()));
    let mut long = Vec::from_iter(
        uses.into_iter()
            .filter(|(name, _)| name.len() > 2)
            .map(|(_, places)| places),
    );
    long.sort_by_key(|places| places[0].start);
    let rename = |(places, name): (Vec<_>, String)| {
        Edit(
            places
                .into_iter()
                .map(|place| (place, name.clone()))
                .collect(),
        )
    };
    long.into_iter().zip(free).map(rename).collect()
}

/// Without the space that edits have left.
fn tidy(text: &str) -> String {
    let line = |line: &str| {
        let words = Vec::from_iter(line.split_whitespace());
        let indent = if line.starts_with([' ', '\t']) {
            "  "
        } else {
            ""
        };
        (!words.is_empty()).then(|| format!("{indent}{}\n", words.join(" ")))
    };
    text.lines().filter_map(line).collect()
}
