const { mkdirSync, writeFileSync } = require('node:fs');
const { Session } = require('node:inspector');
const { join } = require('node:path');

/** Profiles this thread until the returned function is called. Files are named by their time. */
exports.startProfile = function (folder) {
	const session = new Session();
	session.connect();
	session.post('Profiler.enable');
	session.post('Profiler.start');

	return () => {
		session.post('Profiler.stop', (_error, { profile }) => {
			mkdirSync(folder, { recursive: true });
			writeFileSync(join(folder, `${Date.now()}.cpuprofile`), JSON.stringify(profile));
		});
		session.disconnect();
	};
};
