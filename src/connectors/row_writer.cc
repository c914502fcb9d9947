#include "connectors/row_writer.h"

namespace tailrace {
namespace {

class CollectingWriter final : public RowWriter {
 public:
  explicit CollectingWriter(std::shared_ptr<Wave> into) : into_(std::move(into)) {}
  void Write(const Wave& wave) override {
    for (const Batch& batch : wave) into_->push_back(batch.Detach());
  }

 private:
  std::shared_ptr<Wave> into_;
};

class EncodingWriter final : public RowWriter {
 public:
  EncodingWriter(std::unique_ptr<Encoder> encoder, std::unique_ptr<OutputFile> file, Compression compression,
                 Parallel& workers)
      : encoder_(std::move(encoder)), file_(std::move(file)), compression_(compression), workers_(workers) {
    encoder_->Begin(pending_);
  }

  void Write(const Wave& wave) override {
    const size_t rows = CountRows(wave);
    if (!encoder_->IsStateless() || rows < kRowsWorthSharing) {
      for (const Batch& batch : wave) encoder_->Encode(batch, pending_);
      if (pending_.size() >= kBufferBytes) Flush();
      return;
    }
    Flush();
    pieces_.resize(wave.size());
    workers_.For(wave.size(), rows, [&](size_t i) {
      pieces_[i].clear();
      encoder_->Encode(wave[i], pieces_[i]);
      if (compression_ != Compression::kNone) pieces_[i] = Compress(compression_, pieces_[i]);
    });
    for (const std::string& piece : pieces_) file_->Write(piece);
    written_ = true;
  }

  // Packed a step at a time, a trickle would come out larger than it went in.
  void EndStep() override {
    if (compression_ == Compression::kNone) Flush();
  }

  void Release() override {
    encoder_->Release(pending_);
    Flush();
  }

  void End() override {
    encoder_->End(pending_);
    Flush();
    if (!written_ && compression_ != Compression::kNone) file_->Write(Compress(compression_, ""));
  }

 private:
  static constexpr size_t kRowsWorthSharing = 2048;
  static constexpr size_t kBufferBytes = size_t{256} << 10;

  void Flush() {
    if (pending_.empty()) return;
    const std::string bytes = std::exchange(pending_, {});
    file_->Write(compression_ == Compression::kNone ? bytes : Compress(compression_, bytes));
    written_ = true;
  }

  std::unique_ptr<Encoder> encoder_;
  std::unique_ptr<OutputFile> file_;
  Compression compression_;
  Parallel& workers_;
  std::string pending_;
  std::vector<std::string> pieces_;
  bool written_ = false;
};

}  // namespace

std::unique_ptr<RowWriter> MakeCollectingWriter(std::shared_ptr<Wave> into) {
  return std::make_unique<CollectingWriter>(std::move(into));
}

std::unique_ptr<RowWriter> MakeEncodingWriter(std::unique_ptr<Encoder> encoder, std::unique_ptr<OutputFile> file,
                                              Compression compression, Parallel& workers) {
  return std::make_unique<EncodingWriter>(std::move(encoder), std::move(file), compression, workers);
}

}  // namespace tailrace
