transcribe_sources = files('missing.c')
transcribe_dependencies = []
