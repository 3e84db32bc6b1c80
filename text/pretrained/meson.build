# The command reads a folder's tokenizers too, to fit them to a fine-tuning's text.
text_shared_sources += files(
  '../base/json.cpp',
  '../pretrained.cpp',
  'describing.cpp',
  'description.cpp',
  'families.cpp',
  'folder.cpp',
  'growth.cpp',
  'languages.cpp',
  'listed.cpp',
  'numbering.cpp',
  'reader.cpp',
)
