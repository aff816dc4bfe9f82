import prepareRun from '../support/n8n/prepareRun';
import { offerSharedN8n } from '../support/n8n/sharedN8n';

export default async function globalSetup() {
	await prepareRun();
	await offerSharedN8n();
}
