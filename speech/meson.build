# These are built into libattn-text.
speech_sources = files()
speech_dependencies = [dependency('zlib'), cc.find_library('m', required: false)]
