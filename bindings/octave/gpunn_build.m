function gpunn_build()
  % GPUNN_BUILD Compile the gateway against the libgpunn that pkg-config finds.
  %   It needs only a C compiler, and is done once: it does not depend on the version of CUDA.
  [status, flags] = system('pkg-config --cflags --libs gpunn');
  if status ~= 0
    error('gpunn:not_installed', ...
          ['gpunn_build needs libgpunn''s development files, and pkg-config: install ' ...
           'libgpunn-dev (Debian, Ubuntu) or libgpunn-devel (Fedora). For a copy under a ' ...
           'prefix of your own, set PKG_CONFIG_PATH=PREFIX/lib/pkgconfig.']);
  end
  here = fileparts(mfilename('fullpath'));
  if exist('OCTAVE_VERSION', 'builtin')
    % mkoctfile takes no space in a path, and would link with the C++ compiler and with OpenMP.
    quoted = @(path) ['''' strrep(path, '''', '''\''''') ''''];
    tool = quoted(fullfile(OCTAVE_HOME(), 'bin', 'mkoctfile'));
    command = ['cd %s && CXXLD=$(%s -p CC) XTRA_CFLAGS=-pthread XTRA_CXXFLAGS=-pthread ' ...
               '%s --mex -R2018a -o private/gpunn_mex.mex src/*.c %s'];
    if system(sprintf(command, quoted(here), tool, tool, flags)) ~= 0
      error('gpunn:build', 'gpunn_build: mkoctfile failed. It is in the package octave-dev.');
    end
  else
    sources = fullfile(here, 'src', {'arrays.c', 'call.c', 'device.c', 'gpunn_mex.c'});
    flags = strsplit(strtrim(flags));
    for_linker = strncmp(flags, '-Wl,', 4);
    mex('-R2018a', '-output', fullfile(here, 'private', 'gpunn_mex'), sources{:}, ...
        flags{~for_linker}, strjoin([{'LDFLAGS=$LDFLAGS'}, flags(for_linker)]));
  end
  rehash();
end
