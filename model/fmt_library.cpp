// fmt's compiled part. Debian ships it only as a shared library, and libcuwhy.so may need nothing but glibc.
#include <fmt/format-inl.h>

template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;
