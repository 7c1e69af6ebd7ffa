// The sysroot's copy of these functions inlines nothing, and tools spend a twentieth of their time there.
#include <string>

template class std::basic_string<char>;
