library_sources += files(
  'assets.c',
  'checkpoint.c',
  'decode.c',
  'encode.c',
  'file.c',
  'force.c',
  'loss.c',
  'model.c',
  'optimize.c',
  'score.c',
  'train.c',
  'trainer.c',
)
