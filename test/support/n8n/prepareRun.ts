import { temporaryFolder } from '../services/cleanUp';
import { installN8n } from './installN8n';
import { pack } from './installPackage';
import { migratedDatabase } from './migratedDatabase';
import { withProgress } from './npm';

/** Does once, and outside any test's time limit, what all the instances of a run need. */
export default async function prepareRun() {
	await migratedDatabase(await installN8n());
	const folder = await temporaryFolder('tarball');
	process.env.MAILROOM_TARBALL ||= await withProgress('Building and packing', () => pack(folder));
}
