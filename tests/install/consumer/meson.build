project('consumer', 'c')
executable('consumer', 'main.c', dependencies: dependency('attn', fallback: 'libattn'))
