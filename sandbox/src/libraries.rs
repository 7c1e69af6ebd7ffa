//! Recognizes a compile or link that stopped for want of a library that no sandbox has.

use crate::Unsupported;

const C_HEADERS: &str = "alloca assert complex ctype dirent dlfcn errno fcntl features fenv inttypes \
    locale malloc math memory poll pthread sched semaphore setjmp signal stdio stdlib string strings \
    threads time uchar unistd wchar wctype";
const CPP_HEADERS: &str = "algorithm any array atomic barrier bit bitset charconv chrono compare \
    complex concepts condition_variable coroutine deque exception execution expected filesystem \
    format forward_list fstream functional future initializer_list iomanip ios iosfwd iostream \
    istream iterator latch limits list locale map mdspan memory memory_resource mutex new numbers \
    numeric optional ostream print queue random ranges ratio regex semaphore set shared_mutex \
    source_location span sstream stack stdexcept streambuf string string_view system_error thread \
    tuple type_traits typeindex typeinfo unordered_map unordered_set utility valarray variant vector \
    version cfloat climits cstdarg cstddef cstdint";
const HEADER_FOLDERS: [&str; 5] = ["sys/", "linux/", "bits/", "hip/", "sanitizer/"];

/// False if the arguments shut the machine's libraries out, so that any machine fails alike.
pub fn are_wanted(arguments: &[String]) -> bool {
    let refusals = [
        "-nostdinc",
        "-nostdsysteminc",
        "-nostdlibinc",
        "--sysroot",
        "-isysroot",
    ];
    let is_refusal = |argument: &String| refusals.iter().any(|option| argument.starts_with(option));
    !arguments.iter().any(is_refusal)
}

/// `stderr` is that of a tool that failed.
pub fn examine(stderr: &str) -> Result<(), Unsupported> {
    for (_, rest) in stderr.lines().filter_map(|line| line.split_once("error: ")) {
        // Colour codes may stand round the message.
        let header = rest
            .split_once("' file not found")
            .and_then(|(front, _)| front.rsplit('\'').next());
        if let Some(name) = header.filter(|name| is_library_header(name)) {
            return Err(Unsupported::Header { name: name.into() });
        }
        if let Some((_, name)) = rest.split_once("symbol: ")
            && (name.starts_with("__ocml_") || name.starts_with("__ockl_"))
            && rest.starts_with("undefined")
        {
            return Err(Unsupported::DeviceFunction { name: name.into() });
        }
    }
    Ok(())
}

fn is_library_header(name: &str) -> bool {
    let is_in = |list: &str, name: &str| list.split_whitespace().any(|known| known == name);
    let c_name = name.strip_suffix(".h").or(name.strip_prefix('c'));
    c_name.is_some_and(|name| is_in(C_HEADERS, name))
        || is_in(CPP_HEADERS, name)
        || HEADER_FOLDERS.iter().any(|folder| name.starts_with(folder))
}
