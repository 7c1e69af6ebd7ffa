// The functions of LLVM's Support library that tests can tell from Unix's, with the behaviour that
// `Support/Windows` gives them.
#include <cstdlib>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>

extern "C" void set_text_mode(int fd, int mode);

namespace llvm::sys {
namespace fs {
std::error_code unix_openFile(const Twine &, int &, CreationDisposition, FileAccess, OpenFlags, unsigned);

std::error_code openFile(const Twine &name, int &fd, CreationDisposition disposition, FileAccess access,
                         OpenFlags flags, unsigned mode) {
  std::error_code error = unix_openFile(name, fd, disposition, access, flags, mode);
  if (!error) set_text_mode(fd, (flags & OF_CRLF) != 0);
  return error;
}

bool can_execute(const Twine &file) { return is_regular_file(file) || is_regular_file(file + ".exe"); }
} // namespace fs

std::error_code ChangeStdoutToBinary() { return set_text_mode(1, 0), std::error_code(); }
std::error_code ChangeStdoutMode(fs::OpenFlags flags) {
  return flags & fs::OF_CRLF ? std::error_code() : ChangeStdoutToBinary();
}

// The bare name is tried in every folder before any suffix is.
ErrorOr<std::string> findProgramByName(StringRef name, ArrayRef<StringRef> given) {
  if (name.find_first_of("/\\") != StringRef::npos) return name.str();
  SmallVector<StringRef> folders(given.begin(), given.end());
  std::string own = fs::getMainExecutable(nullptr, nullptr);
  if (given.empty()) {
    folders = {path::parent_path(own), "."};
    if (const char *list = std::getenv("PATH")) StringRef(list).split(folders, EnvPathSeparator, -1, false);
  }
  for (StringRef suffix : {"", ".exe"})
    for (StringRef folder : folders) {
      SmallString<256> file(folder);
      path::append(file, name + suffix);
      if (folder.empty() || !fs::is_regular_file(file)) continue;
      if (std::error_code error = fs::make_absolute(file)) return error;
      path::native(file);
      path::remove_dots(file, true);
      return file.str().str();
    }
  return std::make_error_code(std::errc::no_such_file_or_directory);
}

bool commandLineFitsWithinSystemLimits(StringRef program, ArrayRef<StringRef> arguments) {
  size_t length = program.size();
  for (StringRef argument : arguments) length += argument.size() + 1;
  return length < 32000;
}
bool commandLineFitsWithinSystemLimits(StringRef program, ArrayRef<const char *> arguments) {
  return commandLineFitsWithinSystemLimits(program, SmallVector<StringRef>(arguments.begin(), arguments.end()));
}
} // namespace llvm::sys
