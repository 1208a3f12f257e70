#pragma once

#include "bindings.hpp"
#include "warppack/io/base_files.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::python {

/// What `open` takes: a str, bytes or `os.PathLike`. As there, "-" is a file like any other.
struct file_path {
  std::string text;
};

/// A file is replaced only if `open` could write to it.
enum class write_mode : u8 { replace, create, append };

/// Those that use it share it.
struct shared_base {
  std::shared_ptr<const io::base_files> files;
};

/// What it writes appears at `finish`, and not at all if it is closed before.
class file_writer {
 public:
  file_writer(const file_path& path, write_mode mode);

  io::wpk_writer& writer() { return writer_.value(); }
  void set_base(const shared_base& base);
  /// `in_memory` if that is given, or else what the base's files have for the array.
  io::base_reader base_of(const io::array_info& array, std::optional<extent> in_memory) const;
  /// It is kept from call to call, with its streams and its memory.
  executor& executor_at(place where);
  void finish();
  void close();

 private:
  std::unique_ptr<io::output_file> file_;
  std::optional<io::wpk_writer> writer_;
  shared_base base_;
  place place_;
  std::unique_ptr<executor> executor_;
};

void bind_paths(nb::module_& module);

}  // namespace warppack::python

template <>
struct nanobind::detail::type_caster<warppack::python::file_path> {
  NB_TYPE_CASTER(warppack::python::file_path, const_name("os.PathLike"))

  bool from_python(handle given, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept try {
    const auto encoded = borrow<bytes>(module_::import_("os").attr("fsencode")(given));
    value.text.assign(encoded.c_str(), encoded.size());
    if (value.text == "-") value.text = "./-";
    return true;
  } catch (const std::exception&) {
    return false;
  }
};
