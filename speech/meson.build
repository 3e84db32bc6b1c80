# These are built into libattn-text.
speech_sources = files(
  'alignment.c',
  'api.c',
  'base.cpp',
  'draft.c',
  'job.c',
  'recording.c',
  'searches.c',
  'segments.c',
  'sound.c',
  'transcriber.c',
  'words.c',
)
speech_dependencies = [dependency('zlib'), cc.find_library('m', required: false)]
