import { startN8n } from './N8n';

/** An n8n for a file that neither restarts it nor changes its settings. */
export function sharedN8n() {
	return startN8n();
}
