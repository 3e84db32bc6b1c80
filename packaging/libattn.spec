# Fedora requires FlexiBLAS. Elsewhere, choose with: rpmbuild --define 'blas openblas'
%{!?blas:%global blas flexiblas}

Name:           libattn
Version:        1.2.0
Release:        1%{?dist}
Summary:        Attention and encoder-decoders for CPUs
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  gcc-c++
BuildRequires:  meson >= 1.0.0
BuildRequires:  openmpi-devel
BuildRequires:  pkgconfig(%{blas})
BuildRequires:  pkgconfig(check)
BuildRequires:  pkgconfig(icu-uc) >= 69
BuildRequires:  pkgconfig(jansson) >= 2.14
BuildRequires:  pkgconfig(libffi)
BuildRequires:  pkgconfig(sentencepiece) >= 0.1.97
BuildRequires:  pkgconfig(sndfile) >= 1.1.0
BuildRequires:  pkgconfig(soxr)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  python3-devel
BuildRequires:  python3dist(hypothesis)
BuildRequires:  python3dist(matplotlib)
BuildRequires:  python3dist(numpy)
BuildRequires:  python3dist(pytest)
BuildRequires:  python3-sentencepiece

%description
libattn runs and trains attention layers, recurrent networks and Transformers,
and whole models that translate, summarize or transcribe, on the processor's
vector units and without a machine learning framework.

%package devel
Summary:        Development files for libattn
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
The C headers of libattn, its pkg-config and CMake files, and the manual of
its API.

%package text
Summary:        Text and speech for libattn
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description text
libattn-text translates, generates, scores and aligns UTF-8 strings, and
transcribes speech.

%package text-devel
Summary:        Development files for libattn-text
Requires:       %{name}-devel%{?_isa} = %{version}-%{release}
Requires:       %{name}-text%{?_isa} = %{version}-%{release}

%description text-devel
The C headers of libattn-text, and its pkg-config and CMake files.

%package -n attn-tools
Summary:        Translate, transcribe and train models on the CPU
Requires:       %{name}-text%{?_isa} = %{version}-%{release}

%description -n attn-tools
The attn command translates, generates text, aligns words, transcribes
recordings, and trains or fine-tunes a model.

%package -n attn-tools-openmpi
Summary:        Train translation models on several processes
Requires:       attn-tools%{?_isa} = %{version}-%{release}
Requires:       openmpi%{?_isa}
Provides:       attn-mpi = %{version}-%{release}
Obsoletes:      attn-mpi < 1.2.0

%description -n attn-tools-openmpi
The attn command built on Open MPI, which shares a training among processes and
machines. Load the module mpi/openmpi to run it.

%package -n python3-attn
Summary:        Python module for libattn
BuildArch:      noarch
Requires:       %{name}-text = %{version}-%{release}
Requires:       python3dist(numpy)
Recommends:     attn-tools
Suggests:       python3dist(matplotlib)
Suggests:       python3dist(soundfile)
Suggests:       python3dist(soxr)

%description -n python3-attn
The layers, models and training of libattn, on NumPy arrays.

%prep
%autosetup

%build
%{_openmpi_load}
%meson -Ddefault_library=shared -Dblas=%{blas} -Dmpi=enabled -Dexamples=disabled \
    -Dpython.purelibdir=%{python3_sitelib}
%meson_build
%{_openmpi_unload}

%install
%{_openmpi_load}
%meson_install
# A program that is built on an MPI goes in that MPI's folder, with its suffix. The link has the
# name that the manual uses.
mkdir -p %{buildroot}$MPI_BIN
mv %{buildroot}%{_bindir}/attn-mpi %{buildroot}$MPI_BIN/attn$MPI_SUFFIX
ln -s attn$MPI_SUFFIX %{buildroot}$MPI_BIN/attn-mpi
%{_openmpi_unload}

%check
%meson_test
export ATTN_LIBRARY=%{buildroot}%{_libdir}/libattn.so.1
export ATTN_COMMAND=$PWD/%{_vpath_builddir}/tools/attn
%pytest tests/python
%pytest tests/command

%files
%license LICENSE
%{_libdir}/libattn.so.1
%{_libdir}/libattn.so.1.*

%files devel
%doc docs/c.md docs/embedding.md docs/format.md docs/importing.md docs/stability.md
%doc examples/*.c examples/*.cpp
%{_includedir}/attn/
%exclude %{_includedir}/attn/speech.h
%exclude %{_includedir}/attn/text.h
%{_libdir}/libattn.so
%dir %{_libdir}/cmake
%{_libdir}/cmake/attn/
%exclude %{_libdir}/cmake/attn/attn-text.cmake
%{_libdir}/pkgconfig/attn.pc
%{_mandir}/man3/attn_*.3*
%{_mandir}/man3/libattn.3*

%files text
%{_libdir}/libattn-text.so.1
%{_libdir}/libattn-text.so.1.*

%files text-devel
%doc docs/rules.md docs/speech.md docs/text.md docs/tokenizers.md
%{_includedir}/attn/speech.h
%{_includedir}/attn/text.h
%{_libdir}/libattn-text.so
%{_libdir}/cmake/attn/attn-text.cmake
%{_libdir}/pkgconfig/attn-text.pc

%files -n attn-tools
%doc docs/command.md docs/fine-tuning.md docs/precision.md docs/pretrained.md docs/text.md
%doc docs/rules.md docs/speech.md docs/tokenizers.md docs/training.md
%{_bindir}/attn
%{_mandir}/man1/attn.1*
%{_mandir}/man1/attn-mpi.1*
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/attn

%files -n attn-tools-openmpi
%{_libdir}/openmpi/bin/attn_openmpi
%{_libdir}/openmpi/bin/attn-mpi

%files -n python3-attn
%doc docs/migrating.md docs/python.md examples/*.py
%{python3_sitelib}/attn/
%{python3_sitelib}/libattn-%{version}.dist-info/

%changelog
* Wed Dec 30 2026 libattn maintainers <libattn@example.org> - 1.2.0-1
- New upstream release.

* Tue Dec 29 2026 libattn maintainers <libattn@example.org> - 1.1.0-1
- New upstream release.

* Fri Dec 25 2026 libattn maintainers <libattn@example.org> - 1.0.0-1
- Initial release
