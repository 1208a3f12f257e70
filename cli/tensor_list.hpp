// All tensors of a .wpk file, as Python loads them: with ties, views and a checkpoint's shards.
#pragma once

#include <memory>

#include "cli/options.hpp"
#include "warppack/io/array_file.hpp"
#include "warppack/io/checkpoint_manifest.hpp"
#include "warppack/io/tensor_view.hpp"

namespace warppack::cli {

struct listed_tensor {
  io::tensor_view view;
  std::size_t array;                      ///< Its number in its file.
  std::optional<std::size_t> shard = {};  ///< Nothing for the file itself.
  /// If there are any, it is put together from these instead.
  std::vector<listed_tensor> boxes = {};
  shape start = {};  ///< Of such a box.
};

class tensor_list {
 public:
  /// With `--name`, only that one. Throws if one is missing, or is no plain array.
  tensor_list(const options& given, const io::array_file& file);

  const std::vector<listed_tensor>& tensors() const { return tensors_; }
  /// Whether the file has more to it than arrays, such as pickled state or shards.
  bool is_model() const { return is_model_; }
  u64 bytes_read() const;

  /// Only the shard that was read last stays open.
  void read(const listed_tensor& tensor, executor& on,
            const std::function<void(std::span<const std::byte>)>& take);

 private:
  struct open_file {
    const io::array_file* file;
    std::vector<const io::stored_array*> arrays = file->catalog().arrays();
  };

  bool is_wanted(const std::string& name) const { return given_->name.value_or(name) == name; }
  bool list_model();
  bool list_checkpoint();
  void list_arrays();
  void read_boxes(const listed_tensor& tensor, executor& on, std::span<std::byte> whole);
  const open_file& open(std::optional<std::size_t> shard);

  const options* given_;
  open_file head_;
  std::vector<listed_tensor> tensors_;
  bool is_model_ = false;
  std::vector<io::listed_shard> shards_;
  std::unique_ptr<io::array_file> shard_file_;
  std::optional<std::pair<std::size_t, open_file>> shard_;
  u64 closed_bytes_read_ = 0;
};

}  // namespace warppack::cli
