% Runs the test blocks of this folder, with the binding on the path, and prints a line of counts.
names = glob(fullfile(fileparts(mfilename('fullpath')), '*.tst'));
[passed, total] = cellfun(@(name) test(name, 'quiet', stdout), names);
printf('octave: %d passed, %d failed, 0 skipped\n', sum(passed), sum(total - passed));
exit(any(passed < total | total == 0));
