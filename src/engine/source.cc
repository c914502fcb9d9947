#include "engine/source.h"

#include "engine/dataflow.h"

namespace tailrace {

void Publisher::Add(Dataflow& dataflow, const Wave& contents) {
  readers_.push_back(&dataflow);
  dataflow.Load(contents);
  dataflow.Advance(progress_);
}

void Publisher::Consume(Wave wave) {
  for (Dataflow* reader : readers_) reader->Consume(wave);
}

void Publisher::Advance(const Progress& progress) {
  progress_ = progress;
  for (Dataflow* reader : readers_) reader->Advance(progress);
}

}  // namespace tailrace
